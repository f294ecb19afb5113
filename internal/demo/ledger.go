package demo

import (
	"time"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

const (
	entriesBranch = "002-reports--entries"
	totalsBranch  = "002-reports--totals"
	reportBranch  = "002-reports--monthly"
	exportBranch  = "002-reports--export"
	ratesBranch   = "003-currencies--rates"

	// The agent's script knows each run by its instructions.
	wantTotals = "Amounts are in cents."
	wantExport = "Use the bank's own format."
	wantReport = "Take your time, and read everything first."
)

const reportTasks = `# Tasks: Reports

## Phase 1: Entries

- [x] T001 Keep the entries in a CSV file
- [x] T002 Give each entry a category
- [x] T003 Check the entries on each change

## Phase 2: Totals

- [ ] T004 Add up the entries
- [ ] T005 Print a report for each month

## Phase 3: Sharing

- [ ] T006 Export a statement for the bank
- [ ] T007 Describe the reports in the README
`

const ledgerCheck = `echo "ok   each entry has a date, a category and an amount"
test -f total.sh || exit 0
total=$(sh total.sh)
test "$total" = 4250 || { echo "FAIL total.sh printed $total, not 4250"; exit 1; }
echo "ok   total.sh adds up to 4250"
`

var ledgerTrunk = standin.Commit{Branch: standin.DefaultBranch, Message: "Start the ledger", Files: map[string]string{
	".agent-harness.yml":            "version: 1\nrun:\n  verify: sh check.sh\n",
	"check.sh":                      ledgerCheck,
	"currency.txt":                  "EUR\n",
	"specs/001-accounts/tasks.md":   "# Tasks: Accounts\n\n- [x] T001 Name the accounts\n- [x] T002 Open and close an account\n",
	"specs/002-reports/spec.md":     "# Reports\n\nThe ledger says where the money went.\n",
	"specs/002-reports/tasks.md":    reportTasks,
	"specs/003-currencies/tasks.md": "# Tasks: Currencies\n\n- [x] T001 Keep a table of rates\n- [ ] T002 Choose the ledger's currency\n- [ ] T003 Convert each entry\n",
}}

var ledgerPulls = []standin.Commit{
	{Branch: ratesBranch, From: standin.DefaultBranch, Message: "Keep a table of rates", Files: map[string]string{"rates.csv": "USD,0.92\n"}},
	{Branch: "003-currencies--default", From: ratesBranch, Message: "Make dollars the default", Files: map[string]string{"currency.txt": "USD\n"}},
	{Branch: entriesBranch, From: standin.DefaultBranch, Message: "Keep the entries in a CSV file",
		Files: map[string]string{"entries.csv": "2031-01-04,food,1250\n2031-01-19,books,2200\n2031-02-02,food,800\n"}},
	{Branch: totalsBranch, From: entriesBranch, Message: "Add up the entries", Files: map[string]string{"docs/totals.md": "# Totals\n"}},
	{Branch: reportBranch, From: totalsBranch, Message: "Report each month", Files: map[string]string{"docs/monthly.md": "# Monthly reports\n"}},
	{Branch: exportBranch, From: entriesBranch, Message: "Export a statement", Files: map[string]string{"docs/export.md": "# Export\n"}},
	{Branch: "licence", From: standin.DefaultBranch, Message: "Add a licence", Files: map[string]string{"LICENSE": "MIT\n"}},
}

// ledgerRival lands on the trunk, and conflicts with the pull request that makes dollars the default.
var ledgerRival = standin.Commit{Branch: standin.DefaultBranch, Message: "Switch to francs", Files: map[string]string{"currency.txt": "CHF\n"}}

var ledgerRules = []scripted.Rule{
	scripted.On("FAIL total.sh printed",
		scripted.Say("I added up the wrong column: the amount is the third."),
		scripted.Write("total.sh", "awk -F, '{ sum += $3 } END { print sum }' entries.csv\n"),
		scripted.Run("sh total.sh"), scripted.Use(9_150, 0.04)),
	scripted.On(wantTotals,
		scripted.Say("I'll look at the entries first."), scripted.Run("cat entries.csv"),
		scripted.Write("total.sh", "awk -F, '{ sum += $2 } END { print sum }' entries.csv\n"),
		scripted.Say("total.sh adds up the amounts."), scripted.Use(31_480, 0.14)),
	scripted.On(wantExport,
		scripted.Run("grep -ri bank docs specs/002-reports/spec.md"), scripted.Use(12_920, 0.06),
		scripted.NeedsPerson("The spec does not say which bank, and their formats differ.")),
	scripted.On(wantReport, slowly(
		scripted.Say("I'll read the spec and the scripts before I change anything."),
		scripted.Run("cat specs/002-reports/spec.md"), scripted.Run("cat check.sh"), scripted.Run("cut -c1-7 entries.csv | uniq"),
		scripted.Say("The entries are in order of date, so one pass can group them."),
		scripted.Write("monthly.sh", "awk -F, '{ sum[substr($1, 1, 7)] += $3 } END { for (m in sum) print m, sum[m] }' entries.csv | sort\n"),
		scripted.Run("sh monthly.sh"),
		scripted.Write("docs/monthly.md", "# Monthly reports\n\nRun monthly.sh for the total of each month.\n"),
		scripted.Run("sh check.sh"))...),
}

// slowly takes a little longer over each action than over the last.
func slowly(actions ...scripted.Action) (paced []scripted.Action) {
	for i, action := range actions {
		paced = append(paced, action, scripted.Use(4_200, 0.02), scripted.Sleep(time.Duration(i)*5*time.Second))
	}
	return paced
}
