extends: default
data_class: PUBLIC
tools:
  search_documents: {access: allow}
  close_account: {access: prohibited}
