# The GitHub App's manifest, and the one source of its permissions and events.
name: harness
description: Keeps pull request chains rebased, and turns tasks into verified commits.
url: https://github.com/agentharness/agent-harness
public: false

default_permissions:
  # Fetch, push restacked branches and the commits of a run, and merge.
  contents: write
  # Open, edit, retarget and reopen pull requests; comment and react on them.
  pull_requests: write
  # Push a restacked branch whose commits change .github/workflows.
  # The token that pushes an agent's work never has this.
  workflows: write
  # Mark a pull request that is not ready to merge, and read what CI says.
  statuses: write
  # Show the result of a run on its commit, and read what CI says.
  checks: write
  # Hear comments and labels, and answer a command that is given on a plain issue.
  issues: write
  # Read workflow runs, for /harness land, the logs of failed jobs, for /harness fix, and which branches get an environment's secrets.
  # With write, a watch also runs a failed job again before it has it repaired.
  actions: read
  # Read classic branch protection: which branches are trunks, and who may merge.
  administration: read
  # Read the default branch, and whether a commenter may write.
  metadata: read

default_events:
  # A pull request is opened, merged, closed, retargeted or labelled.
  - pull_request
  # Someone gives a command.
  - issue_comment
  - pull_request_review_comment
  # An issue is handed over by its label.
  - issues
  # A branch moves or is deleted, or enters the merge queue.
  - push
  # A check ends or a review is given, so /harness land may go on. A review can hold a command too.
  - check_run
  - status
  - pull_request_review
