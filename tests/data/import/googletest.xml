<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="1" disabled="1" errors="0" time="0" timestamp="2026-12-25T03:30:49.052" name="AllTests">
  <testsuite name="Urma" tests="4" failures="1" disabled="1" skipped="1" errors="0" time="0" timestamp="2026-12-25T03:30:49.052">
    <testcase name="Put1K" file="transfer_test.cc" line="3" status="run" result="completed" time="0" timestamp="2026-12-25T03:30:49.052" classname="Urma">
      <failure message="transfer_test.cc:3&#x0A;Expected equality of these values:&#x0A;  completed&#x0A;    Which is: 0&#x0A;  2" type=""><![CDATA[transfer_test.cc:3
Expected equality of these values:
  completed
    Which is: 0
  2]]></failure>
      <properties>
        <property name="initiator" value="5"/>
        <property name="target" value="6"/>
      </properties>
    </testcase>
    <testcase name="Get1K" file="transfer_test.cc" line="4" status="run" result="completed" time="0" timestamp="2026-12-25T03:30:49.053" classname="Urma">
      <properties>
        <property name="initiator" value="6"/>
        <property name="target" value="5"/>
      </properties>
    </testcase>
    <testcase name="PutChunked" file="transfer_test.cc" line="5" status="run" result="skipped" time="0" timestamp="2026-12-25T03:30:49.053" classname="Urma">
      <skipped message="transfer_test.cc:5&#x0A;MPI did not load"><![CDATA[transfer_test.cc:5
MPI did not load]]></skipped>
      <properties>
        <property name="initiator" value="5"/>
        <property name="target" value="7"/>
      </properties>
    </testcase>
    <testcase name="DISABLED_Soak" file="transfer_test.cc" line="6" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="Urma" />
  </testsuite>
</testsuites>
