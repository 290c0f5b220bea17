head_node_type:
  resources: {cpu: 0, gpu: 0, object_store_memory: 500_000_000}
worker_node_types:
  - {name: reader, min_workers: 1, max_workers: 1, resources: {cpu: 1, gpu: 0}}
  - {name: model, min_workers: 1, max_workers: 1, resources: {cpu: 1, custom_resources: {accelerator: 1}}}
