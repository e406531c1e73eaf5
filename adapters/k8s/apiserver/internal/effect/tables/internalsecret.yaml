InternalSecret:
  data: The content, by key and in base64. If a CredentialsBinding refers to it, the provider's extension gets a copy.
  stringData: Content as plain text. The API moves it into data.
  type: A word for what the content is. You can select by it, with --field-selector type=...
