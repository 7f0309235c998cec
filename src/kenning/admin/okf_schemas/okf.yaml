# Open Knowledge Format 0.2: any page but an index or a log.
description: An OKF concept says what it is in the field `type`. Its other fields are optional.
frontmatter:
  type: object
  required: [type]
  $defs:
    text: {type: string}
    day: {type: string, format: date, description: Write a day as YYYY-MM-DD.}
    act:
      description: "`by` names who did it, and `at` may say when."
      type: object
      required: [by]
      properties:
        by: {$ref: "#/$defs/text"}
        at: {$ref: "#/$defs/text"}
    source:
      description: Each source is a mapping whose `resource` says where it is.
      type: object
      required: [resource]
      properties:
        resource: {$ref: "#/$defs/text"}
        id: {$ref: "#/$defs/text"}
        title: {$ref: "#/$defs/text"}
        author: {$ref: "#/$defs/text"}
        last_modified: {$ref: "#/$defs/day"}
        usage_count: {type: integer}
  properties:
    # What it is
    type: {type: string, minLength: 1}
    title: {$ref: "#/$defs/text"}
    description: {$ref: "#/$defs/text"}
    resource: {$ref: "#/$defs/text"}
    tags: {type: array, items: {$ref: "#/$defs/text"}}
    # Where it comes from
    sources: {type: array, items: {$ref: "#/$defs/source"}}
    usage_window:
      type: object
      properties:
        from: {$ref: "#/$defs/day"}
        to: {$ref: "#/$defs/day"}
    generated: {$ref: "#/$defs/act"}
    # How far to trust it
    verified:
      if: {type: array}
      then: {items: {$ref: "#/$defs/act"}}
      else: {$ref: "#/$defs/act"}
    status:
      description: A page without a status counts as stable.
      enum: [draft, stable, deprecated]
    stale_after: {$ref: "#/$defs/day"}
