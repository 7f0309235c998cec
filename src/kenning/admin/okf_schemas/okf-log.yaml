# Open Knowledge Format 0.2: a page named log.
description: An OKF log has one title, and under it a heading and a bulleted list for each day.
frontmatter:
  description: A log has no front matter.
  additionalProperties: false
maxDepth: 2
sections:
  - header: {pattern: .}
    maxContains: 1
    sections:
      - header: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"}
        description: Head each day YYYY-MM-DD, the latest first, and list its changes in bullets.
        blocks: [{type: bullet-list}]
    additionalSections: false
additionalSections: false
