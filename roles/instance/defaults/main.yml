---
instance_base_settings: {}
instance_settings: {}
instance_seed: null
instance_address: 127.0.0.1
instance_client_address: 127.0.0.1
