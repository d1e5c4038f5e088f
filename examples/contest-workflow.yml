# A nanaref contest. Save this as .github/workflows/contest.yml, and see nanaref's docs/organisers/hosting.md.
name: Contest

on:
  # Runs main's copy of this file, which a pull request cannot change. GitHub trusts this run,
  # so it only lists the files that changed. Never let it check out or run an entry.
  pull_request_target:
    branches: [main]
  # Runs the pull request's own copy, with no secrets. This run tries the entry.
  pull_request:
    branches: [main]
  # Plays the tournament, and publishes its site.
  push:
    branches: [main]

permissions: {}

concurrency:
  group: contest-${{ github.event_name }}-${{ github.event.pull_request.number }}
  cancel-in-progress: ${{ github.event_name != 'push' }}

defaults:
  run:
    shell: bash

jobs:
  # One job serves all three events, because a skipped job would pass as a required check.
  contest:
    name: contest (${{ github.event_name }})
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ github.event_name == 'push' && 90 || 20 }}
    permissions:
      contents: read
    env:
      LOGIN: ${{ github.event.pull_request.user.login }}
      COMMIT: ${{ github.event.pull_request.head.sha }}
    steps:
      # The rules and the wheel always come from main.
      - uses: actions/checkout@v7
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: false

      - name: Refuse changes outside the author's entry
        if: github.event_name != 'push'
        env:
          TOKEN: ${{ github.token }}
        run: |
          # GitHub obeys commands in a step's output, and strangers choose these files' names.
          resume=$(cat /proc/sys/kernel/random/uuid)
          exec 2>&1; echo "::stop-commands::$resume"; trap 'echo "::$resume::"' EXIT
          refuse() { echo "Refused: $1"; exit 1; }

          entry=bots/${LOGIN,,}
          [[ $LOGIN =~ ^[A-Za-z0-9][A-Za-z0-9_-]*$ ]] || refuse "$LOGIN cannot name an entry."
          taken=$(git ls-files ":(icase)$entry.*")
          [[ -z $taken ]] || refuse "$entry/ would clash with $taken. Ask the organiser."

          # A private repository needs the token. Given like this, it is not saved.
          basic=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)
          git -c http.extraHeader="Authorization: Basic $basic" fetch -q origin "$COMMIT"

          # With two merge bases, a merge can change files that the diff from one does not show.
          base=$(git merge-base --all HEAD "$COMMIT" || true)
          [[ $base =~ ^[0-9a-f]+$ ]] || refuse "this branch needs a rebase on main."

          git diff-tree -r -z --no-renames "$base" "$COMMIT" |
            while read -r -d '' _ mode _ && IFS= read -r -d '' path; do
              [[ $path == "$entry"/* ]] || refuse "${path@Q} is outside your entry, $entry/."
              [[ $mode =~ ^(100644|100755|000000)$ ]] || refuse "${path@Q} is a link or a submodule."
              [[ $path != */.gitattributes ]] || refuse "${path@Q} would change how git checks files out."
            done

          # With one of these at its top, nanaref takes a folder of any name for one bot.
          files=$(git ls-tree "$COMMIT" "$entry/")
          bot=$(git ls-tree "$COMMIT" "$entry/bot.py" "$entry/bot.toml")
          [[ -z $files || $bot == *' blob '* ]] || refuse "$entry/ needs a bot.py or a bot.toml."
          echo "Nothing outside $entry/ is changed."

      - name: Install nanaref and its sandbox
        if: github.event_name != 'pull_request_target'
        run: |
          sudo apt-get update -q
          sudo apt-get install -y -q bubblewrap
          # Ubuntu 24.04 blocks the user namespaces that bubblewrap needs.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install -q ./nanaref-*.whl

      - name: Check the entry
        if: github.event_name == 'pull_request'
        run: |
          resume=$(cat /proc/sys/kernel/random/uuid)
          exec 2>&1; echo "::stop-commands::$resume"; trap 'echo "::$resume::"' EXIT

          entry=bots/${LOGIN,,}
          if [[ -z $(git ls-tree "$COMMIT" "$entry/") ]]; then
            echo "There is no $entry/, so there is nothing to check."
            exit
          fi
          git restore --source "$COMMIT" -- "$entry"
          "$RUNNER_TEMP/venv/bin/nanaref" check "$entry" --contest bots/contest.toml --sandbox require

      - name: Play the tournament
        if: github.event_name == 'push'
        run: |
          resume=$(cat /proc/sys/kernel/random/uuid)
          exec 2>&1; echo "::stop-commands::$resume"; trap 'echo "::$resume::"' EXIT

          "$RUNNER_TEMP/venv/bin/nanaref" tournament bots --out "$RUNNER_TEMP/results" \
            --budget 1h --sandbox require

      # Only report/ is public. The store and the bots' logs lie beside it.
      - uses: actions/upload-pages-artifact@v5
        if: github.event_name == 'push'
        with:
          path: ${{ runner.temp }}/results/report

  # No bot runs in the job that may write to Pages.
  publish:
    if: github.event_name == 'push'
    needs: contest
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
