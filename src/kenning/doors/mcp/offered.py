"""The operations that may be MCP tools. A new one is in no set until it is declared here.

Leave out whatever lets an agent choose what its host runs, who reaches the store, what leaves it
or whether it exists: `setup`, `models`, `backup`, `restore`, `store`, `token` and sharing.
"""

_NAMES = """
    add, attach, backfill, capture exclude, capture include, capture pause, capture resume,
    capture status, changeset begin, changeset commit, changeset diff, changeset discard,
    changeset list, changeset rollback, changeset show, checkpoint create, checkpoint list,
    checkpoint restore, config set, config show, config unset, consolidate, context, count, create,
    delete, digest, doctor, embed, enable, erase, erasure finish, erasure lift, erasure list, eval,
    evidence, export, extract, fact confirm, fact list, fact show, find, forget, gc, graph explore,
    graph impact, graph neighbors, graph node, graph overview, graph path, graph query,
    graph related, graph relation list, graph relation retract, graph relation set, graph status,
    graph verify, history, import lwc, inbox accept, inbox list, inbox reject, inbox review,
    inbox show, ingest analyze, ingest claim, ingest complete, ingest fail, ingest list,
    ingest next, ingest retry, init, inline, lint, load tag, log, loops agents, loops catalog,
    loops check, loops concepts, loops crosswindow create, loops crosswindow ingest,
    loops crosswindow report, loops crosswindow run, loops crosswindow status, loops menu,
    loops remove, loops route, loops save, loops show, loops skills, maintenance compact,
    maintenance materialize, maintenance reindex, new, normalize, observe attempts, observe events,
    observe gate-activity, observe gate-mode, observe gate-policy, observe isolation-level,
    observe studio, observe traces, page links, page list, page put, page remove, page show, policy,
    prompt, purpose set, purpose show, query, recall, reflect, remember, rename, retrieve, schema,
    schema set, schema show, schema validate, search, session adopt, session brief,
    session complete, session inbox, session list, session read, session stage, source add,
    source add-dir, source add-manifest, source diff, source list, source refs, source remove,
    source show, source status, span expand, span get, squash, stats, stats similarity, status,
    tag autoload, tag delete, tag list, tag remove, tag set, task add, task edit, task finish,
    task list, tidy, tree, undo, update, weight clear, weight feedback, weight feedback-clear,
    weight list, weight set, why, window admit, window assert admitted, window assert can-read,
    window assert cannot-read, window assert disjoint, window assert scope-closed,
    window bridge close, window bridge open, window bridge promote, window close, window create,
    window criterion pin, window criterion repin, window disjointness, window evidence attest,
    window formation build, window handle, window harness call, window harness create,
    window inspect, window ledger, window list, window prompt create, window prompt render,
    window prompt revise, window propose, window region close, window region create,
    window region fill, window region read, window region write, window render, window reset,
    window route bind, window scope bind, window scope closure, window scope tick,
    window scope unbind, window seal, window verdict submit, window verify, work cancel, work list,
    work resume, work status, work watch, writeback
"""

OFFERED = frozenset(name.strip() for name in _NAMES.split(","))
