"""One round between the store, the local branch and, perhaps, a remote's branch.

The store knows which revisions it has taken into account, so nothing depends on Git's ancestry.
That leaves an erasure free to cut the history, and keeps the history a straight line.
"""

from collections.abc import Mapping
from typing import NamedTuple

from kenning.commit.change import change
from kenning.erasure.tombstones import FRESH_START, taint_of
from kenning.mirrors.branch.branch import Branch, Taint, Tree
from kenning.mirrors.branch.branch_files import (
    BranchRecord,
    Content,
    SharedFact,
    fact_name,
    new_record,
    split_name,
)
from kenning.model.entities import Fact, Share, Source, Tombstone, reference
from kenning.review.share_offer import TeamFacts
from kenning.sharing.exchange_report import ExchangeReport, differences, skipped
from kenning.sharing.incoming import apply_incoming
from kenning.sharing.marking import due_shares, successors
from kenning.sharing.shared_contents import content_of, document_of, has_changed, why_not_shared
from kenning.sharing.shared_erasures import follow_erasures
from kenning.sharing.unmerged_facts import AWAITS_MERGE, facts_awaiting_merge
from kenning.store import log
from kenning.store.erasures import erasure_filter_of
from kenning.store.facts import wording_of
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.secrets import describe_secret
from kenning.workspace.workspace import Workspace

STAYS_PRIVATE = "its words are private, so the team keeps the old ones. `kenning share` sends it"


def publish_changes(workspace: Workspace, tree: Tree, author: str, report: ExchangeReport) -> Tree:
    """Add revisions of changed documents. Call it under the lock, after `apply_incoming`."""
    view, erased = workspace.live, tree.erased
    shares = due_shares(workspace)
    contents: dict[str, Content | None] = {}
    waiting = facts_awaiting_merge(workspace, shares)
    leaving = shares.keys() - waiting.keys()
    teams = TeamFacts(view)
    holding = set()  # sent as they were before a private change, so they stay due
    for name, share in shares.items():
        standing = tree.records.get(name)
        if fact := waiting.get(name):
            if fact.status == "active" and not workspace.branches.is_abandoned(fact):
                report.kept_back.append(skipped(name, AWAITS_MERGE))
            continue
        if not erased.isdisjoint(share.revisions) or not _is_due(workspace, share, standing):
            continue
        document = own = document_of(view, share)
        if isinstance(own, Fact) and own.status != "forgotten":
            document, private = _for_the_team(view, teams, own, share, standing, leaving)
            if private and private.status == "active" and fact_name(private.id) not in waiting:
                held = skipped(fact_name(private.id), STAYS_PRIVATE)
                report.kept_back.extend({held} - set(report.kept_back))
            if document is None:
                continue
            if (document.status, document.statement) != (own.status, own.statement):
                holding.add(name)
        if standing and standing.revision not in share.revisions:
            reason = f"a change to it by {standing.author} has not been taken in"
            report.kept_back.append(skipped(name, reason))
        else:
            contents[name] = content_of(view, share, document)
    written: dict[str, BranchRecord] = {}
    for name, content in contents.items():
        try:
            written[name] = _record(shares[name], content, tree.records.get(name), author)
        except ValueError as error:
            report.kept_back.append(skipped(name, str(error)))
    records = tree.records | written
    for record in Tree(records, {}).dangling():
        assert isinstance(record.content, SharedFact)
        alone = record.content._replace(replaced_by=None)
        written[record.name] = new_record(record.name, record.revisions[:-1], author, alone)
    _record_published(workspace, shares, written, holding)
    return Tree(records | written, tree.tombstones)


def _for_the_team(
    view: View,
    teams: TeamFacts,
    fact: Fact,
    share: Share,
    standing: BranchRecord | None,
    leaving: set[str],
) -> tuple[Fact | None, Fact | None]:
    """Give a fact as the team may have it, if that is news, and the fact that is kept from them.

    It holds for them until a replacement leaves, and in its old words until new ones are shared.
    """
    told = standing.content if standing and isinstance(standing.content, SharedFact) else None
    private = None
    if teams.is_reworded(fact, share):
        words = told.body.decode().strip() if told else teams.written_words(fact)
        if words is None:
            return None, fact
        if wording_of(words.lower()) != wording_of(fact.statement.lower()):
            private, fact = fact, fact._replace(statement=words)
    if fact.status == "superseded" and (later := list(successors(view, fact))):
        if heir := next((new for new in later if fact_name(new.id) in leaving), None):
            fact = fact._replace(replaced_by=heir.id)
        else:
            private, fact = later[-1], fact._replace(status="active")
    if fact.status == "superseded":
        is_known = told and told.valid_to and told.replaced_by in (None, fact.replaced_by)
    else:
        is_known = told and not told.valid_to
    return None if private and is_known else fact, private


def _is_due(workspace: Workspace, share: Share, standing: BranchRecord | None) -> bool:
    view, (kind, key) = workspace.live, split_name(share.id)
    if kind == "page" and why_not_shared(view, key):
        return False
    is_current = standing is not None and standing.revision in share.revisions[-1:]
    if standing and (is_current or standing.revision not in share.revisions):
        return has_changed(view, share)
    document = document_of(view, share)
    if kind == "source":  # removing one, or collecting it, is only housekeeping
        return isinstance(document, Source) and not view.is_collected(document.content_hash)
    return bool(share.revisions) or content_of(view, share, document) is not None


def _record(
    share: Share, content: Content | None, standing: BranchRecord | None, author: str
) -> BranchRecord:
    if isinstance(content, SharedFact) and standing and isinstance(standing.content, SharedFact):
        # This store may know a quote's source only by an excerpt.
        known = {quote.key: quote for quote in standing.content.quotes}
        quotes = {quote.key: known.get(quote.key, quote) for quote in content.quotes}
        content = content._replace(quotes=tuple(quotes.values()))
    if standing and standing.content == content:  # it only settles a conflict
        author = standing.author
    record = new_record(share.id, share.revisions, author, content)
    # An editor's changes to a page have passed no validator.
    texts = [decode(content.body).text] if content else []
    texts += [quote.text for quote in content.quotes] if isinstance(content, SharedFact) else []
    if secret := describe_secret("\n".join([share.id, *texts])):
        raise ValueError(f"it seems to hold {secret}")
    return record


def _record_published(
    workspace: Workspace,
    shares: Mapping[str, Share],
    written: Mapping[str, BranchRecord],
    holding: set[str],
) -> None:
    view, changes = workspace.live, []
    as_of = log.head(workspace.database)[0]
    for name, record in written.items():
        share = shares[name]._replace(
            revisions=record.revisions, as_of=0 if name in holding else as_of
        )
        if document := document_of(view, share):
            share = share._replace(target=reference(document))
        changes.append(change(view.get(Share, name), share))
    if changes:
        workspace.commit("publish", f"{len(changes)} documents", changes, nature="note")


class BranchSide(NamedTuple):
    """A branch as it was read."""

    tip: str | None
    tree: Tree


NO_REMOTE = BranchSide(None, Tree({}, {}))


class ExchangeRound(NamedTuple):
    #: Where the local branch now stands. There is none until there is something to share.
    local: str | None
    #: What the remote's branch should become.
    outgoing: str | None
    #: Whether each history, as it was found, held something that has been erased.
    was_local_tainted: bool = False
    was_remote_tainted: bool = False


def exchange(
    workspace: Workspace,
    branch: Branch,
    remote: BranchSide,
    report: ExchangeReport,
    *,
    rewrites: bool = False,
) -> ExchangeRound:
    """Merge the store with both branches, and commit the result to the local one.

    The ref moves within the store's transaction, so if it can't, nothing is applied. After a crash
    between the two, the branch is ahead of the store, as a teammate's would be.
    """
    seen = _tombstones(workspace, branch.read(branch.tip()), remote.tree)
    follow_erasures(workspace, Tree({}, seen), report)
    with workspace.writing():
        # An erasure, or another process, may have moved it.
        local = BranchSide(tip := branch.tip(), branch.read(tip))
        tree = merge_trees(workspace, branch, local.tree, remote.tree, report)
        taint = taint_of(erasure_filter_of(workspace.database))
        round = _commits(branch, local, remote, tree, taint, rewrites)
        if round.local and round.local != local.tip:
            branch.move(local.tip, round.local)
    report.sent[:] = differences(local.tree if remote is NO_REMOTE else remote.tree, tree)
    return round


def merge_trees(
    workspace: Workspace, branch: Branch, local: Tree, remote: Tree, report: ExchangeReport
) -> Tree:
    """Bring the store up to date with both trees, and give what the branch should hold."""
    tombstones = _tombstones(workspace, local, remote)
    ours, theirs = (Tree(tree.records, tombstones).unerased().records for tree in (local, remote))
    latest, contested = ours | theirs, {}
    for name in ours.keys() & theirs.keys():
        if theirs[name].revision in ours[name].revisions:
            latest[name] = ours[name]
        elif ours[name].revision not in theirs[name].revisions:
            contested[name] = ours[name]
    for records in (contested, latest):
        apply_incoming(workspace, Tree(records, tombstones), report)
    erasure_filter = erasure_filter_of(workspace.database)
    author = erasure_filter.text(branch.git.author) if erasure_filter else branch.git.author
    return publish_changes(workspace, Tree(latest, tombstones).closed(), author, report)


def shed_past(workspace: Workspace, branch: Branch) -> None:
    """Prune the commits that held erased text. Call it once nothing more is built on them."""
    used, branch.in_use = branch.in_use, set()
    tree = Tree({}, _tombstones(workspace))
    branch.shed_past(tree, taint_of(erasure_filter_of(workspace.database)), used)


def _tombstones(workspace: Workspace, *trees: Tree) -> dict[str, Tombstone]:
    found = [tombstone for tree in trees for tombstone in tree.tombstones.values()]
    return {tombstone.id: tombstone for tombstone in (*found, *workspace.live.find(Tombstone))}


def _commits(
    branch: Branch,
    local: BranchSide,
    remote: BranchSide,
    tree: Tree,
    taint: Taint | None,
    rewrites: bool,
) -> ExchangeRound:
    """Make the local and outgoing commits. The local history never joins one with erased text."""
    if not (local.tip or remote.tip or any(tree)):
        return ExchangeRound(None, None)
    is_cut = bool(local.tip and branch.remembers_erased(local.tip, tree, None))
    start = NO_REMOTE if is_cut else local
    clean = tree.unerased(taint).closed()
    is_tainted = bool(remote.tip and branch.remembers_erased(remote.tip, tree, taint, start.tip))
    if remote.tip and not is_tainted and clean == tree:
        own = outgoing = _commit_on(branch, remote, tree)
    else:
        own = _commit_on(branch, start, clean)
        outgoing = _commit_on(branch, remote, tree) if remote.tip and not rewrites else own
    return ExchangeRound(own, outgoing, is_cut, is_tainted)


def _commit_on(branch: Branch, side: BranchSide, tree: Tree) -> str:
    """Commit a tree on top of a branch. The message names nothing, so it never needs erasing."""
    if side.tip and side.tree == tree:
        return side.tip
    count = len(differences(side.tree, tree))
    message = "Share 1 change" if count == 1 else f"Share {count} changes"
    if tree.tombstones != side.tree.tombstones:
        message = "Remove what was erased" if side.tip else FRESH_START
    return branch.commit(tree, side.tip, message)
