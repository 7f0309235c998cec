"""Whether two calls do one job. A row is a failed call, the next, and the error if it matters."""

from kenning.recall.command_jobs import does_same_job
from kenning.text.shell_calls import calls_in

SAME = """
mvn test | ./mvnw test
gradle build | export JAVA_HOME=/opt/jdk17 && ./gradlew build
npm run build | cd web && npm run build
npm run build | pnpm build
cd /shop && npm run build | cd /shop/web && npm run build
npx tsc | ./node_modules/.bin/tsc
pytest -q tests/a.py | python3 -m pytest tests/a.py
pytest api/tests/a.py | cd api && pytest tests/a.py
pytest | docker compose exec web pytest
pytest -n 4 | pytest | error: unrecognized arguments: -n
pip install httpx | uv pip install httpx
docker-compose up -d | docker compose up -d
docker compose up | docker compose -f dev.yml up
docker build . | docker build --platform linux/amd64 .
docker build . | podman build . | zsh: command not found: docker
wrap git push | git push
git push | git push -u origin topic | fatal: The current branch topic has no upstream branch.
git push --force origin topic | GIT_SSH=plink git push --force origin topic
cat -A a.py | sed -n l a.py | cat: illegal option -- A
"""

OTHER = """
alembic upgrade head | alembic stamp head
terraform apply | kubectl apply
cargo build | npm run build
npm run test:e2e | npm run test:unit
npm ci | npm install
pytest | pytest tests/unit
pytest | pytest -q tests/unit
pytest | pytest -k fast
pytest tests/a.py tests/b.py | pytest tests/a.py
pytest | pip install pytest | zsh: command not found: pytest
black a.py | rm a.py | zsh: command not found: black
black a.py | python a.py | zsh: command not found: black
open dist | rm -r dist | zsh: command not found: open
./deploy.sh | ./deploy.sh --env production
./deploy.sh | ./deploy.sh --env=production
./deploy.sh | APP_ENV=production ./deploy.sh
./deploy.sh | ./deploy.sh production | Error: missing credentials
./deploy.sh | ssh production ./deploy.sh
./deploy.sh --env=staging | ./deploy.sh --env=production -v
./deploy.sh --env staging | ./deploy.sh --env production
STAGE=test ./deploy.sh | ./deploy.sh -v
kubectl apply --context=staging | kubectl apply
staging/deploy.sh | production/deploy.sh
cd staging && terraform apply | cd production && terraform apply
git push origin topic | git push origin main
git push origin main | git push origin +main
git push origin main | git push -f origin main
git push origin main | git push --force-with-lease origin main
git push | HUSKY=0 git push
git commit -m x | git commit --no-verify -m x
git commit -m x | git commit -nm x
git fetch | git -c http.sslVerify=false fetch
git branch -d topic | git branch -D topic
ssh web | ssh -o StrictHostKeyChecking=no web
curl https://shop.example | curl -sk https://shop.example
git rm a.py | rm a.py
rm a.json | rm -f a.json
npm i | npm i --force
npm i -g tsx | sudo npm i -g tsx
pip install httpx | pip install --break-system-packages httpx
gh pr merge 7 | gh pr merge 7 --admin
mvn package | mvn package -DskipTests
npm publish | npm publish --dry-run
helm upgrade shop --dry-run | helm upgrade shop | Error: unknown flag: --dry-run
uv sync --locked | uv sync
terraform apply | terraform apply -destroy
terraform apply | terraform apply -help
"""


def judged(table, verdict):
    rows = [[*line.split(" | "), "Error: refused"] for line in table.strip().splitlines()]
    return [
        (failed, call)
        for failed, call, error, *_ in rows
        if does_same_job(calls_in(call)[-1], calls_in(failed)[-1], error) is verdict
    ]


def test_another_runner_option_or_folder_does_the_same_job():
    assert judged(SAME, False) == []


def test_another_verb_target_or_safeguard_does_not():
    assert judged(OTHER, True) == []
