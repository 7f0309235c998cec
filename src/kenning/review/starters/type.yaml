description: "A page in TYPEs/ has `type: TYPE` (stage it with that classification) and `created`."
frontmatter:
  required: [type, created]
  properties:
    type: {const: TYPE}
    created: {type: string}
sections:
  - maxContains: 1
