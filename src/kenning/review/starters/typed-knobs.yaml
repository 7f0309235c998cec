injection:
  - {heading: "Decisions:", filter: {type: decision}, sort: "created:-1", limit: 10}
  - {heading: "Gotchas:", filter: {type: gotcha}, sort: "created:-1", limit: 10}
  - {heading: "Recent:", filter: {created: {$exists: true}}, sort: "created:-1", limit: 10}
