// The functions of rdma-core that pairqual calls, each with the number of its parameters.
//
// One function that a host's library lacks would keep the whole module from loading. So these lists
// have only those of rdma-core 28. harness/transport/verbs/library.cpp looks for newer ones.
#pragma once

#define PAIRQUAL_VERBS_CALLS(CALL)    \
  CALL(ibv_ack_async_event, 1)        \
  CALL(ibv_alloc_pd, 1)               \
  CALL(ibv_close_device, 1)           \
  CALL(ibv_create_cq, 5)              \
  CALL(ibv_create_qp, 2)              \
  CALL(ibv_dealloc_pd, 1)             \
  CALL(ibv_dereg_mr, 1)               \
  CALL(ibv_destroy_cq, 1)             \
  CALL(ibv_destroy_qp, 1)             \
  CALL(ibv_event_type_str, 1)         \
  CALL(ibv_free_device_list, 1)       \
  CALL(ibv_get_async_event, 2)        \
  CALL(ibv_get_device_name, 1)        \
  CALL(ibv_modify_qp, 3)              \
  CALL(ibv_open_device, 1)            \
  CALL(ibv_query_device, 2)           \
  CALL(ibv_query_pkey, 4)             \
  CALL(ibv_query_port, 3)             \
  CALL(ibv_query_qp, 4)               \
  CALL(ibv_reg_mr, 4)                 \
  CALL(ibv_reg_mr_iova2, 5)           \
  CALL(rdma_accept, 2)                \
  CALL(rdma_ack_cm_event, 1)          \
  CALL(rdma_bind_addr, 2)             \
  CALL(rdma_connect, 2)               \
  CALL(rdma_create_event_channel, 0)  \
  CALL(rdma_create_id, 4)             \
  CALL(rdma_destroy_event_channel, 1) \
  CALL(rdma_destroy_id, 1)            \
  CALL(rdma_establish, 1)             \
  CALL(rdma_event_str, 1)             \
  CALL(rdma_get_cm_event, 2)          \
  CALL(rdma_get_src_port, 1)          \
  CALL(rdma_init_qp_attr, 3)          \
  CALL(rdma_listen, 2)                \
  CALL(rdma_resolve_addr, 4)          \
  CALL(rdma_resolve_route, 2)         \
  CALL(rdma_set_option, 5)

#define PAIRQUAL_MLX5_CALLS(CALL) CALL(mlx5dv_init_obj, 2) CALL(mlx5dv_is_supported, 1)
