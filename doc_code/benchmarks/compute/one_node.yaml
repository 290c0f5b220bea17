head_node_type: {}  # All of this machine's cores and GPUs.
