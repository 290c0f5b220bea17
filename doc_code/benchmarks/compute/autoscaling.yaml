head_node_type:
  resources: {cpu: 0, gpu: 0, object_store_memory: 500_000_000}
worker_node_types:
  - {name: worker, min_workers: 0, max_workers: 2, resources: {cpu: 1}}
