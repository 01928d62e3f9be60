---
# auth_level has no default, so that the role changes a server's protection only on explicit request.
auth_users: []
auth_prompts: separate
auth_module: google_authenticator
auth_issuer: null
auth_allow_lockout: []
