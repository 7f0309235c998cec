description: A page that comes from a conversation says when that was.
frontmatter:
  dependentSchemas:
    session:
      required: [created]
      properties:
        created: {type: string, pattern: '^\d{4}-\d\d-\d\d \d\d:\d\d$'}
