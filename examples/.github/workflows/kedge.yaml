# Checks every environment, and keeps one comment on the pull request up to date with
# what merging it would change. It needs no cluster and no sops key.
#
# Set the repository variable KEDGE_IMAGE to an image that you built with make image.
name: kedge
on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: kedge-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the base commit and pins
          persist-credentials: false

      - name: Take kedge from its image
        env:
          IMAGE: ${{ vars.KEDGE_IMAGE }}
        run: |
          mkdir "$RUNNER_TEMP/bin"
          docker cp "$(docker create "$IMAGE"):/usr/local/bin/kedge" "$RUNNER_TEMP/bin/kedge"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"

      - name: Check
        run: kedge check -o github

      - name: Diff
        # The checkout is the pull request merged into its base, which is the first parent.
        # Exit code 1 only says that there is a difference.
        run: |
          kedge diff --base HEAD~1 -o markdown > "$RUNNER_TEMP/diff.md" || [ $? -eq 1 ]
          cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"

      - name: Comment
        # A fork's token may not write; its diff is in the job's summary.
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/diff.md" --edit-last --create-if-none
