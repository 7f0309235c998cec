"""Repeats, reversals and changed values. The pairs are model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kenning.facts.comparison import agrees, compare, keywords, rough_keywords, subject_of

SAME = """
use tabs | Use tabs.
use tabs | always use tabs for indentation
indent with tabs | we use tabs
never use tabs | don't use tabs
never use tabs | avoid tabs
dont use tabs | no tabs please
never use tabs | stop using tabs
never use tabs | tabs are not allowed
never use tabs | no don't use tabs
never use tabs | never ever use tabs
we use pnpm | the package manager is pnpm
use pnpm, not npm | use pnpm instead of npm
use pnpm not npm | prefer pnpm over npm
use pnpm, not npm | dont use npm use pnpm
use pnpm, not npm | never use npm
use pnpm | use pnpm rather than npm
only use uv | use uv from now on
we use Postgres | our database is PostgreSQL
we switched from Postgres to SQLite | we switched to SQLite from Postgres
we switched from Postgres to SQLite | we replaced postgres with sqlite
we went with sqlite because it needs no server | we use SQLite
always run the tests before committing | run tests before you commit
always run the tests before committing | don't forget to run the tests before committing
always run the tests before committing | before committing, run the tests
always run the tests before committing | never commit without running the tests
always run the tests before committing | make sure to run the test suite before every commit
always run the tests | never skip the tests
use type hints | don't avoid type hints
never push to main | do not push directly to main
never push to main | you must not push to main, no matter what
never push to main | pushing to main is forbidden
never commit .env files | .env files should never be committed
don't edit generated files | never touch the generated files
staging runs on port 8080 | the staging port is 8080
the api listens on port 3000 | API runs on port 3000
max line length is 100 | the maximum line length is 100
keep lines under 100 characters | lines should be at most 100 chars
indent with two spaces | use 2 spaces for indentation
we're on python 3.12 | we use Python 3.12
use node v20 | we are on Node 20
the limit is 10,000 rows | limit is 10000 rows
use black in python files | in python files, use black
use snake_case for file names | file names should be snake case
keep replies short | i like concise answers
no emojis in commit messages | never put emoji in commit messages
don't add comments | no comments in the code
tests go in tests/ | put the tests in tests/
never use `--force` | don't ever use --force
use ruff for linting | lint with ruff
tests run with pytest | use pytest for tests
the default branch is main | main is the default branch
my name is Ada | My name's Ada
don't merge if the tests fail | never merge when tests fail
don't merge unless CI passes | never merge unless ci passes
squash pull requests | always squash PRs
don't use npm, yarn or bun | never use npm or yarn or bun
use tabs; never push to main | never push to main
i prefer british spelling | use British spelling
deploy on tuesdays | we deploy on Tuesday
disable telemetry | turn off telemetry
tests must not hit the network | tests never hit the network
数据库迁移必须先备份 | 数据库迁移必须先备份
we deploy with github actions | deploys go through GitHub Actions
dont mock the database in integration tests | never mock the db in integration tests
pls always use absolute imports | imports should always be absolute
from now on write commit messages in english | commit messages must be in English
i dont want emojis in the docs | no emoji in documentation
ask me before deleting files | don't delete files without asking me
we don't use docker here | no docker in this repo
remember that prod is read only | production is read-only
stop adding co-authored-by lines | don't add co-authored-by lines
never use deprecated apis | avoid deprecated APIs
use uv, never pip | use uv and not pip
all dates are in UTC | use UTC for all dates
no, use pnpm | use pnpm
wait no don't use tabs | never use tabs
"""

CHANGED = """
never force push | force push to your own feature branch when you rebase
always use pnpm for installs | go back to npm for installs
use tabs | never use tabs
use tabs | don't use tabs anymore
use tabs | we no longer use tabs
use tabs | stop using tabs
use tabs | use spaces
use tabs | use 4 spaces instead of tabs
use tabs | use tabs except in yaml
use tabs in Makefiles | never use tabs
never use tabs | actually tabs are fine
prefer tabs over spaces | prefer spaces over tabs
i prefer vim to emacs | i prefer emacs to vim
prefer composition over inheritance | prefer inheritance over composition
use tabs in go and spaces in python | use spaces in go and tabs in python
port 8080 | port 9090
staging runs on port 8080 | staging now runs on port 9090
staging runs on port 8080 | the staging port is 9090
staging runs on port 8080 | we moved staging to port 9090
the timeout is 30 seconds | the timeout is 60 seconds
the timeout is 30 seconds | the timeout is 30 minutes
the timeout is 30s | the timeout is 2 minutes
use python 3.11 | use python 3.12
use python 3.1 | use python 3.10
we're on node 18 | we upgraded to node 20
max line length is 88 | max line length is 120
indent with two spaces | indent with four spaces
retry 3 times | retry five times
don't exceed 80 columns | don't exceed 100 columns
functions must not be longer than 40 lines | functions must not be longer than 60 lines
keep coverage above 80% | keep coverage above 90%
at least 2 reviewers | at most 2 reviewers
use npm | use pnpm
use npm | use pnpm, not npm
use npm | dont use npm use pnpm
use npm for installs | use pnpm instead of npm
install dependencies with pip | install dependencies with uv
use pnpm, not npm | use npm, not pnpm
never use npm | use npm
we use Postgres | we switched to SQLite from Postgres
we use Postgres | we migrated from postgres to mysql
we use Postgres | we switched to sqlite
the database is Postgres | we replaced Postgres with CockroachDB
we use moment | we dropped moment
we use redux | we moved away from redux
we host on aws | we moved from aws to gcp
we host on aws | we moved to gcp
we host on aws | we moved off aws
the api runs on aws | we moved from aws to gcp
we deploy to heroku | we migrated from heroku to fly
ci runs on jenkins | we switched from jenkins to buildkite
we keep the backups in dropbox | we moved the backups from dropbox to s3
we use lodash | we got rid of lodash
run tests with pytest | use nox instead of pytest
use ruff for linting | use pylint for linting
use loguru for logging | use structlog for logging
we chose redis because it is fast | we are not using redis
the default branch is main | the default branch is develop
the staging host is alpha.example.org | the staging host is beta.example.org
my name is Ada | my name is Grace
call me Sam | call me Alex
config lives in config/app.toml | config lives in etc/app.toml
deploy to eu-west-1 | deploy to us-east-2
deploy on fridays | deploy on mondays
deploy on fridays | never deploy on fridays
always squash commits | please never squash commits
never push to main | you can push to main
never push to main | it's ok to push to main now
never force push | force push is allowed
always run the tests before committing | don't run the tests before committing
always run the tests before committing | you don't need to run the tests before committing
always run the tests before committing | run the tests after committing
always run the tests before committing | commit without running the tests
don't forget to bump the version | don't bump the version
never skip the tests | skip the tests
run lint before tests | run tests before lint
docstrings are required | docstrings are optional
docstrings are required | docstrings are not required
enable strict mode | disable strict mode
turn on caching | turn caching off
build with docker | build without docker
retry if the request is idempotent | retry if the request is not idempotent
deploy if the tests fail | deploy unless the tests fail
the frontend calls the backend | the backend calls the frontend
merge main into release | merge release into main
sync from staging to prod | sync from prod to staging
use single quotes | use double quotes
use relative imports | use absolute imports
use camelCase for variables | use snake_case for variables
keep answers short | i want verbose answers
reply in english | reply in German
i like emojis | i hate emojis
i prefer dark theme | i prefer light theme
the repo is private | the repo is public
mocks are fine in unit tests | no mocks in unit tests
commit the lock file | the lock file shouldn't be committed
use tabs; never push to main | use tabs; always push to main
never push to main, open a pr | never open a pr, push to main
use tabs | no, not tabs
use semicolons | no semicolons
set DEBUG to true | set DEBUG to false
the cache is thread safe | the cache isnt thread safe
use any in typescript | never use any in typescript
use let | never use let
use deprecated apis | never use deprecated apis
we deploy with github actions | we don't deploy with github actions anymore
mock the database in tests | never, ever mock the database in tests
mock the database in tests | do NOT mock the database in tests!!
mock the database in tests | i'd rather you didn't mock the database in tests
mock the database in tests | i don't think we should mock the database in tests
add comments | quit adding comments
always ask before deleting files | no need to ask before deleting files
always ask before deleting files | stop asking before deleting files
the api returns json | the api doesnt return json
node >= 18 | node <= 18
releases are cut on 2031-04-09 | releases are cut on 2031-05-01
cache ttl is 5 minutes | we bumped the cache ttl to 10 minutes
use port 8080 | use port 9090, not 8080
the port is 8080 | the port is 9090 not 8080
use tailwind for styling | we switched from tailwind to css modules
use redux for state | use zustand instead of redux for state
we use jest | jest was replaced by vitest
use uv, never pip | use pip, never uv
sign commits | commits don't have to be signed
push after each commit | commit but don't push
always rebase | never rebase, always merge
the max upload size is 10 MB | the max upload size is 25MB
the offset is 5 | the offset is -5
"""

UNRELATED = """
don't fix anything | there is more risk of bugs when fixing two separate parsers
for the fixed ones, reply to the comment with the commit | write a demo script, but don't commit
no scratch branch | the diff data goes stale if we rebase the scratch branch after a merge
staging runs on port 8080 | the database runs on port 5432
staging runs on port 8080 | production runs on port 443
staging runs on port 8080 | production runs on port 8080
worker 1 runs on port 8001 | worker 2 runs on port 8002
the read timeout is 30 seconds | the connect timeout is 5 seconds
use python 3.12 | use node 20
use tabs | use pnpm
use tabs | use tabs in Makefiles
use tabs in Makefiles | use tabs
use tabs in Makefiles | use spaces in python
use tabs in go | never use tabs in yaml
use npm for the legacy app | use pnpm, not npm, for the website
use jest for the frontend | use pytest for the backend
use ruff for linting | use ruff for formatting
use mypy | use ruff
we use Postgres | we use Redis
we use Postgres | never drop the Postgres database
we use Postgres | postgres backups run nightly
use pytest | never use pytest fixtures with autouse
use pnpm, not npm | publish the package to npm on release
never use npm | never use yarn
never use npm | use pnpm, not npm
we host the shop on aws | we moved the blog from aws to gcp
the tests fail on windows | prefer linux over windows
never use port 8080 | never use port 9090
never push to main | never push to release
never push to main | never force push
never push to main | always push to a feature branch
never push to main | always pull main before branching
never push | never push on fridays
never commit secrets | commit often
never commit secrets | never log secrets
never commit to main | always sign commits
always run the tests | always run the tests when you change the parser
always run the tests before committing | always run the linter before committing
always run the tests before committing | always run the tests before releasing
always run the tests before committing | never run the tests in production
run the tests | run the slow tests
write unit tests | write integration tests
squash commits | squash commits if the branch is short
deploy on fridays | deploy only on fridays
don't merge | don't merge if the tests don't pass
don't add comments | don't remove comments
don't add tests | don't delete tests
add type hints | add docstrings
use type hints for public functions | use docstrings for public functions
the api is slow | the api is public
the staging database is read only | the staging database is shared
the staging branch is protected | the staging branch is deployed nightly
the staging server is slow | the staging server is shared
keep answers short | keep functions short
keep commits small | keep commits signed
reply in english | write comments in german
my name is Ada | my editor is vim
tests go in tests/ | docs go in docs/
never edit package.json | never edit package-lock.json
always read README.md | always read CONTRIBUTING.md
never use --force | never use --no-verify
use C++ | use C#
use tabs | use tabs and never push to main
no mocks in unit tests | use mocks in integration tests
errors are logged to sentry | errors are shown to the customer
use black for python | use prettier for typescript
log in json | log to stderr
use uv for scripts | use uv for the server
document the api | test the api
write the docs | run the docs
never run migrations | never write migrations
never run the tests | always write tests
keep the logs | add logs
copy files to the server | copy files from the server
数据库迁移必须先备份 | 数据库迁移不必备份
use go | use rust
never use go | never use any
never use any in typescript | never use typescript
never use let | never use var
never use var | never use set
never use deprecated apis | use the api
never log user data | never log data
never delete user files | never delete project files
never edit my config | never edit your config
always test all endpoints | always test some endpoints
don't push to main | don't pull from main
never commit to main | never commit to main on fridays
never run tests in prod | run tests
commit lock files | never commit large files
lint and test before pushing | lint or test before pushing
don't use global state | use global config
keep the readme updated | keep the changelog updated
migrations must be reversible | migrations must be reviewed
the build fails because the disk is full | the build fails because the token expired
"""


#: Each second statement takes back or alters the first, in the loose way in which people type.
NO_REPEAT = """
ok lets rename foo to bar | ok lets rename bar to foo
rename the evaluator to judge | actually rename the judge to evaluator
lets rename it to heron | lets rename it to egret
rename agent_id to session_id | rename session_id to agent_id
the cli should call the sdk | the sdk should call the cli
core depends on utils | utils depends on core
core should import utils | utils should import core
env vars override the config file | the config file overrides env vars
flags win over env vars | env vars win over flags
merge main into the feature branch | merge the feature branch into main
rebase feature onto main | rebase main onto feature
convert yaml to json | convert json to yaml
use tabs in go and spaces in python | use spaces in go and tabs in python
use tabs for go and spaces for python | use spaces for go and tabs for python
width is 80 and height is 24 | width is 24 and height is 80
retry 3 times with 5 seconds between | retry 5 times with 3 seconds between
timeout should be 30s | timeout should be 60s
timeout should be 30s | timeout should be 30ms
min 2 max 8 workers | min 8 max 2 workers
lint first then test | test first then lint
run lint then tests | run tests then lint
build and then deploy | deploy and then build
we should be using the strong types | we shouldnt be using the strong types
we should be using the strong types | we can do without the strong types
keep the legacy flag | drop the legacy flag
keep the legacy flag | let the legacy flag go
keep the legacy flag | the legacy flag can go
keep the retry logic | the retry logic has to go
add the retry logic | take the retry logic out
we need the cache | we dont need the cache
we need the cache | we never really needed the cache
tests are required | tests are allowed
comments are allowed | comments are required
docstrings are mandatory | docstrings are fine
you can push to main | you must push to main
you must ask before committing | you may ask before committing
turn logging on | turn logging off
logging should be on | logging should be off
telemetry on by default | telemetry off by default
opt in to telemetry | opt out of telemetry
opt-in telemetry | opt-out telemetry
log in on start | log out on start
use the flag --force | use the flag --no-force
set strict = true | set strict = false
use x == y | use x != y
count > limit is an error | count < limit is an error
count >= 5 | count > 5
use -v for it | use -V for it
call it userId | call it userID
name it Config | name it config
use foo-bar as the name | use foo_bar as the name
use ^1.2.0 for the dependency | use ~1.2.0 for the dependency
use === in comparisons | use == in comparisons
use ?? for defaults | use || for defaults
use "/" as the separator | use ":" as the separator
bullets use - | bullets use *
add 5% | add 5
offset is +1 | offset is -1
use uv instead of pip | use pip instead of uv
use uv instead of pip | use pip instead
prefer composition over inheritance | prefer inheritance over composition
use zod rather than yup | use yup rather than zod
go with sqlite not postgres | go with postgres not sqlite
sqlite, not postgres | postgres, not sqlite
replace moment with dayjs | replace dayjs with moment
move it from src to lib | move it from lib to src
copy staging to prod | copy prod to staging
we use redis | we used to use redis
we use redis | we used redis
we use redis | we were using redis
use redis | use redis? no
use redis | use redis. actually no
use redis | use redis, just kidding
use redis | forget about using redis
use redis | scratch redis
use redis | no redis
use redis | no, no redis
use redis | nope not redis
use mocks in tests | use fewer mocks in tests
always squash | only squash
run all the tests | run only the tests
squash all commits | squash just this commit
commit everything | commit nothing
use our logger | use their logger
use this one for parsing | use that one for parsing
I will write the tests | you write the tests
you commit the changes | I commit the changes
let me run the migrations | you run the migrations
the user sets the timeout | we set the timeout
read from the cache | write to the cache
get the value from the env | put the value in the env
send logs to the server | send logs from the server
get the token | set the token
deploy with docker | deploy without docker
vote for the change | vote against the change
the button goes above the form | the button goes below the form
the button goes left of the input | the input goes left of the button
parent owns child | child owns parent
the server pings the client every minute | the client pings the server every minute
admins can delete users but editors cannot | editors can delete users but admins cannot
dev uses sqlite and prod uses postgres | dev uses postgres and prod uses sqlite
use sqlite in dev, postgres in prod | use postgres in dev, sqlite in prod
errors go to stderr, results to stdout | results go to stderr, errors to stdout
sort by date then name | sort by name then date
arguments are (source, target) | arguments are (target, source)
map string to int | map int to string
the format is day/month | the format is month/day
one to many | many to one
dont commit unless I ask | commit unless I ask
only commit when I ask | commit when I ask
dont use any | use any
never skip the tests | skip the tests
it's ok to skip the tests | it's not ok to skip the tests
anything in the next tag can be dropped | nothing in the next tag can be dropped
anything in the next tag can be dropped | anything in the next tag cant be dropped
backwards compat matters | backwards compat hardly matters
use semicolons | semicolons aint needed
make it public | make it non-public
use blocking io | use non blocking io
use the safe api | use the unsafe api
pin the version | unpin the version
use the organization id | use the organ id
use a generator | use a generic
use the general handler | use the generic handler
enable the cache | keep the cache disabled
the cache is enabled | the cache was enabled
use pnpm because npm is slow | use pnpm because of ci, no wait use npm
use pnpm | use pnpm since yesterday but switch back to npm now
we have 2 replicas | we have 2k replicas
version 1.10 | version 1.1
python 3.12+ | python 3.12
do it for windows and mac | do it for windows
support node 18 and 20 | support node 20
support windows, support mac | just support mac
use ruff. use black. | only use ruff
the cli calls the sdk | the cli is called by the sdk
the worker process owns the db connection | the db connection owns the worker process
put the header inside the nav | put the nav inside the header
wrap the provider in the router | wrap the router in the provider
base the release branch on develop | base develop on the release branch
yeah lets keep both | yeah lets keep either
lets keep the old api for now | lets not keep the old api
lets keep the old api | lets keep the new api
we want more logging | we want less logging
bump the limit up | bump the limit down
fail on warnings | warn on failures
i like the dark sidebar | i liked the dark sidebar
i want retries | i wanted retries but not anymore
squash the commits | why would you squash the commits
use barrel files | I said no barrel files
use barrel files | quit it with the barrel files
use barrel files | enough with the barrel files
add comments | too many comments
add comments | you keep adding comments
make the field required | make the field optional
include the tests in the package | leave the tests out of the package
keep it in the repo | keep it out of the repo
show errors in the ui | show errors in the ui no more
default to 5 and cap at 10 | default to 10 and cap at 5
2 retries per 10 requests | 10 retries per 2 requests
from 3 to 5 | from 5 to 3
use v1 | use v2
gpt-4o for the judge | gpt-4 for the judge
call it eval-set | call it set-eval
name it run_id | name it id_run
use .yml | use .yaml
name it users | name it user
call the table orders | call the table order
rename it to evaluators | rename it to evaluator
use plural names | use singular names
go ahead and delete it | dont go ahead and delete it
tests before code | code before tests
ask before pushing | push before asking
we can break the api | we can't break the api
we can break the api | we can never break the api
"""


def pairs(table):
    return [tuple(line.split(" | ")) for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("table", "relation"),
    [(SAME, "same"), (CHANGED, "changed"), (UNRELATED, "unrelated")],
    ids=["same", "changed", "unrelated"],
)
def test_pairs(table, relation):
    found = {pair: compare(*pair) for pair in pairs(table)}
    assert {pair: got for pair, got in found.items() if got != relation} == {}


def test_changing_back_is_no_repeat_either():
    assert [(old, new) for old, new in pairs(CHANGED) if compare(new, old) == "same"] == []


def test_what_may_be_a_reversal_is_no_repeat():
    assert [pair for pair in pairs(NO_REPEAT) if compare(*pair) == "same"] == []


def test_related_statements_share_a_keyword():
    for keys in (keywords, rough_keywords):
        related = pairs(SAME) + pairs(CHANGED)
        assert [(old, new) for old, new in related if not keys(old) & keys(new)] == []


@pytest.mark.parametrize(
    ("statement", "subject"),
    [
        ("The default branch is main", "default branch"),
        ("use ruff for linting", "linting"),
        ("never push to main", "push main"),
        ("please do", None),
    ],
)
def test_subjects(statement, subject):
    assert subject_of(statement) == subject


SUPPORTED = """
Never use tabs. | pls dont use tabs
Use pnpm. | dont use npm use pnpm
Use pnpm instead of npm. | use pnpm, not npm
Never use npm. | use pnpm, not npm
Run the tests before committing. | don't forget to run the tests before committing
Indent with 2 spaces. | indent with two spaces
The project uses SQLite. | we went with sqlite because it doesn't need a server
Staging runs on port 8080. | fix the login page, also staging runs on port 8080 and don't touch css
Do not merge unless CI passes. | never merge unless ci passes
Avoid mocks. | no mocks
"""

UNSUPPORTED = """
Use tabs. | never use tabs
Never use tabs. | use tabs
Squash commits. | please never squash commits
Use npm. | use pnpm, not npm
Never use pnpm. | use pnpm, not npm
Use npm over pnpm. | use pnpm over npm
Use Postgres. | we switched to SQLite from Postgres
Use yarn for installs. | use pnpm for installs
Staging runs on port 9090. | staging runs on port 8080
Retry 3 times. | retry a few times
Use Python 3.1. | use python 3.12
Staging runs on 5432. | staging runs on 8080 and the database runs on 5432
Never run the tests. | don't forget to run the tests
Deploy if the tests fail. | deploy unless the tests fail
Indent by tabulation. | never use tabs
Always push to main. | always rebase, and never push to main
Never run the tests. | you don't have to run the tests
"""


def test_a_quote_supports_a_statement_in_negation_and_numbers():
    assert [pair for pair in pairs(SUPPORTED) if not agrees(*pair)] == []
    assert [pair for pair in pairs(UNSUPPORTED) if agrees(*pair)] == []


def test_the_end_of_a_very_long_statement_still_counts():
    start = "the parser reads a file. " * 4000
    assert compare(start + "use tabs", start + "use tabs") == "same"
    assert compare(start + "use tabs", start + "never use tabs") != "same"


WORDS = sorted({word for table in (SAME, CHANGED) for word in table.split()})
statements = st.text() | st.lists(st.sampled_from(WORDS), max_size=14).map(" ".join)


@given(statements, statements)
def test_any_text_can_be_compared(old, new):
    assert compare(old, old) == ("same" if keywords(old) else "unrelated")
    assert compare(old, new) == "unrelated" or keywords(old) & keywords(new)
    assert agrees(old, old)
    assert all(word in old.lower() for word in (subject_of(old) or "").split())
