# Open Knowledge Format 0.2: a page named index.
description: An OKF index has only top-level headings, with a bulleted list of links under each.
frontmatter:
  description: The one field that an index may have is okf_version.
  properties:
    okf_version: {const: "0.2"}
  additionalProperties: false
maxDepth: 1
sections:
  - header: {pattern: .}
    minContains: 0
    blocks: [{type: bullet-list}]
additionalSections: false
