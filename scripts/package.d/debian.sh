# shellcheck shell=bash
# Debian's packages for any release and architecture, from this host's own mirrors. Nothing is installed.

# debian_sources RELEASE: prints this host's sources of Debian, changed to that release.
debian_sources() {
  local own
  own=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # the dollars are apt's
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' | sort -u -k 2 |
    sed -nE "s/^(\S+) $own(-security|) main$/deb \1 $1\2 main/p" | grep . || {
    echo "this host has no apt source of Debian, which is where the libraries come from" >&2
    return 3
  }
}

# use_debian FOLDER RELEASE ARCHITECTURE: from then on, debian_apt is apt-get with its lists in FOLDER.
use_debian() {
  mkdir -p "$1"/{lists/partial,archives/partial,none}
  touch "$1/status"
  debian_sources "$2" | sed 'p; s/^deb /deb-src /' >"$1/sources.list"
  debian_options=(-qq -o "APT::Architecture=$3" -o "APT::Architectures=$3" -o Acquire::Languages=none
    -o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/none" -o "Dir::State=$1"
    -o "Dir::State::status=$1/status" -o "Dir::Cache=$1" -o "APT::Sandbox::User=$(id -un)"
    -o Debug::NoLocking=true)
  debian_apt update --error-on=any
}

debian_apt() { apt-get "${debian_options[@]}" "$@" >&2; }

# unpack_packages FOLDER ROOT: unpacks the .deb files of FOLDER.
unpack_packages() {
  local package link
  for package in "$1"/*.deb; do dpkg-deb --extract "$package" "$2"; done
  # An absolute link would lead out of ROOT, into the host.
  find "$2" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln -sfnr "$2$(readlink "$link")" "$link"
  done
}
