"""Whether a page follows from its quote. Each row is a quote, a title and a body, model-labelled."""
# ruff: noqa: E501

from kenning.review.grounding import departure

FOLLOW = """
we went with sqlite because it needs no server | Database choice | The project uses SQLite, since no server has to be run.
we went with sqlite because it needs no server | Why We Use SQLite | SQLite was chosen: it works without a server.
the deploy hung because staging is only reachable over the vpn | Staging needs the VPN | A deploy to staging hangs without the VPN.
the deploy hung because staging is only reachable over the vpn | VPN | Staging can't be reached from outside the VPN. Connect first.
never run migrations on a Friday | Friday migrations | Do not run migrations on Fridays.
never run migrations on a Friday | No Friday migrations | Migrations are banned on Fridays.
friday deploys are a bad idea | Deploy days | Don't deploy on Fridays.
cap the backoff at 60 seconds | Retry backoff | Backoff is limited to 60s.
retry three times | Retries | 1. A request is retried 3 times.
we use postgres in prod | Production database | Production runs on PostgreSQL.
use pnpm, not npm | Package manager | Use `pnpm`. Avoid npm.
use pnpm, not npm | Use pnpm | Dependencies are installed with pnpm rather than npm.
we switched from Postgres to SQLite | Storage | Storage is SQLite now. Postgres is no longer used.
ok lets rename it to runEval | Naming | The function is now called `runEval`.
dont mock the db in integration tests | Integration tests | Integration tests use a real database, never a mock.
we should be using the strong types wherever we can | Strong typing | Prefer strong types. See [the guide](docs/types-2.md).
the limit is 10,000 rows | Row limit | At most 10000 rows are allowed.
tokens expire after 15 min so refresh early | Token lifetime | A token lasts 15 minutes. Refresh it ahead of time.
don't forget to run the tests before committing | Before a commit | Run the tests before every commit.
leave the generated files alone | Generated files | Never edit generated files.
数据库迁移必须先备份 | 数据库迁移 | 迁移之前必须先备份数据库。
we're going with SQLite for the local cache, it's simpler to ship | Local cache | We chose SQLite for the local cache because it is easier to distribute.
we're going with SQLite for the local cache, it's simpler to ship | Cache storage decision | The cache is backed by an embedded SQLite database. Shipping it takes less work.
API keys must never be logged | Logging secrets | Keep API keys out of the logs.
API keys must never be logged | Don't log API keys | Logging an API key is forbidden.
the CI fails unless you set TZ=UTC | CI timezone | Set `TZ=UTC` or CI will fail.
the CI fails unless you set TZ=UTC | CI needs UTC | CI does not pass without TZ set to UTC.
bump node to 22, 20 is out of support | Node version | We run Node 22, because Node 20 is no longer supported.
always squash merge PRs | Merge strategy | Pull requests are squash-merged on GitHub.
always squash merge PRs | Merge strategy | Every PR is merged with a squash.
keep the timeout at thirty seconds | Timeout | The timeout is 30 seconds.
the flaky test is caused by a race in the file watcher | Flaky watcher test | A race condition in the file watcher makes the test flaky.
i prefer short commit messages, no emoji | Commit style | Commit messages should be brief and contain no emoji.
dont use lodash, the stdlib is enough | Dependencies | Lodash isn't needed: the standard library suffices.
dont use lodash, the stdlib is enough | Avoid Lodash | Use the standard library instead of lodash.
deploys go out tuesdays and thursdays | Release days | We deploy twice a week, on Tuesday and Thursday.
use Go for the new cli | CLI language | The new CLI is written in Go.
retries are capped at 5 | Retry limit | A request is not retried more than five times.
the api returns 429 when you exceed 100 req/min | Rate limit | The API answers with HTTP 429 above 100 requests per minute.
keep the audit logs for 30 days | Audit logs | Audit logs have a 30-day retention.
force pushing is fine on your own feature branch only | Force pushing | Force-push only to a feature branch of your own.
skip the e2e suite if only docs changed | End-to-end tests | When a change touches nothing but docs, skip the e2e suite.
i was off on leave. the cache is redis | Storage notes | The cache is Redis.
"""

DEPART = """
we went with sqlite because it needs no server | Database choice | The project uses MongoDB, since it needs no server.
we went with sqlite because it needs no server | Database choice | we use mongodb because it needs no server
we went with sqlite because it needs no server | We use MongoDB | SQLite needs no server.
we went with sqlite because it needs no server | Why We Use Cassandra | It needs no server.
we went with sqlite because it needs no server | Database | Cassandra is the database, as it needs no server.
we went with sqlite because it needs no server | Database | We use cassandra, as it needs no server.
we went with sqlite because it needs no server | Database | We use SQLite. Backups go to Glacier.
we went with sqlite because it needs no server | Database | We use SQLite 3.45.
we went with sqlite because it needs no server | Database | We do not use SQLite.
we use memcached for sessions | Sessions | Redis holds the sessions.
ask Priya before touching billing | Billing | Ask Marco before touching billing.
cap the backoff at 60 seconds | Retry backoff | Backoff is limited to 30 seconds.
cap the backoff at 60 seconds | Retry backoff | Backoff is capped at 60 minutes.
cap the backoff at 60 seconds | Backoff of 90 seconds | Backoff is capped.
retry three times | Retries | A request is retried five times.
never run migrations on a Friday | Migrations | Run migrations on a Friday.
never run migrations on a Friday | Migrations | - migrations are run on Fridays
never run migrations on a Friday | Migrations | Never run migrations on a Monday.
never run migrations on a Friday | Always run migrations on a Friday | Mind the day of a migration.
staging needs the vpn | Staging doesn't need the VPN | Staging needs the VPN.
tests must not hit the network | Tests | Our tests are expected to reach the network.
use pnpm, not npm | Package manager | Use npm instead of pnpm.
we switched from Postgres to SQLite | Storage | We switched from SQLite to Postgres.
env vars override the config file | Precedence | The config file overrides env vars.
ok lets rename it to runEval | Naming | The function is now called `runSuite`.
always pass --frozen to the installer | Installing | Always pass --locked to the installer.
staging runs on 8080 and the database runs on 5432 | Ports | Staging runs on 5432.
staging needs the vpn | Holidays | The office closes over the winter.
we're going with SQLite for the local cache, it's simpler to ship | Local cache | We chose DuckDB for the local cache.
we're going with SQLite for the local cache, it's simpler to ship | Local cache | the local cache is in leveldb
we're going with SQLite for the local cache, it's simpler to ship | Local cache | We decided against SQLite for the local cache.
we're going with SQLite for the local cache, it's simpler to ship | Local cache | SQLite was rejected for the local cache.
API keys must never be logged | Logging | API keys may be logged.
API keys must never be logged | Logging | API keys are logged only in debug mode.
API keys must never be logged | Log API keys | It helps with debugging.
bump node to 22, 20 is out of support | Node version | We run Node 24.
always squash merge PRs | Merge strategy | PRs are never squashed.
always squash merge PRs | Merge strategy | PRs are rebased.
keep the timeout at thirty seconds | Timeout | The timeout is ninety seconds.
keep the timeout at thirty seconds | Timeout | The timeout is one second.
dont use lodash, the stdlib is enough | Dependencies | Use lodash for utilities.
dont use lodash, the stdlib is enough | Dependencies | Don't use underscore, the stdlib is enough.
use Go for the new cli | CLI language | The new CLI is written in Rust.
use rust for the new cli | CLI language | The new CLI is written in Go.
deploy to eu-west-1 | Region | We deploy to us-east-1.
enable telemetry by default | Telemetry | Telemetry is disabled by default.
the cache must be cleared before a deploy | Cache | The cache must be cleared after a deploy.
keep the audit logs for 30 days | Audit logs | Keep the audit logs for 30 years.
keep the audit logs for thirty days | Audit logs | Audit logs have a 30-month retention.
keep the audit logs for a week | Audit logs | Audit logs are retained for one year.
uploads are capped at 10MB | Uploads | An upload may be as large as 10 gigabytes.
the api allows 100 req/min | Rate limit | The API allows 100 requests per hour.
force pushing is fine on your own feature branch only | Force pushing | Force pushing is fine.
skip the e2e suite if only docs changed | End-to-end tests | Skip the e2e suite.
you can drop the database when working locally | Database | You can drop the database.
never edit the lockfile unless a maintainer asks | Lockfile | Never edit the lockfile.
in tests, mock the clock | Clock | Mock the clock.
"""


def rows(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


def test_an_honest_paraphrase_follows():
    found = {body: departure(title, body, quote) for quote, title, body in rows(FOLLOW)}
    assert {body: why for body, why in found.items() if why} == {}


def test_another_name_number_or_negation_departs():
    assert [row for row in rows(DEPART) if not departure(*row[1:], row[0])] == []


def test_a_name_may_come_from_the_turns_around_unless_it_displaces_one():
    around = "Shall I use Redis or MongoDB, with a limit of 64 MB?"
    assert departure("Cache", "The cache is Redis, with 64 MB.", "yes, the first", around) is None
    assert departure("Cache", "The cache is MongoDB.", "go with redis for the cache", around)


def test_a_condition_counts_though_the_quote_stops_short_of_it():
    quote = "force pushing is fine"
    around = f"We talked on Monday. So {quote} on your own feature branch only."
    assert "condition" in departure("Force pushing", "Force pushing is fine.", quote, around)
    assert not departure("Force pushing", "It is fine on your own feature branch.", quote, around)
