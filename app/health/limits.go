package health

import (
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/agentharness/agent-harness/internal/repository/summary"
)

const (
	tooLittleDisk = "too little disk"
	makeRoom      = "free space or inodes on the data folder's disk, or lower HARNESS_DISK_RESERVE"
)

func (f Facts) diskWarnings() []Warning {
	isShort := func(s summary.Server) bool { return s.ShortFolder != "" }
	first := slices.IndexFunc(f.Servers, isShort)
	if first < 0 {
		return nil
	}
	hosts := f.hostsWhere(isShort)
	return []Warning{{Level: levelIf(len(hosts) == len(f.Servers), NoRuns), Title: "The data folder is short of disk" + f.on(hosts),
		Remedy: "Free space or inodes for " + code(f.Servers[first].ShortFolder) + ", or lower HARNESS_DISK_RESERVE. Jobs begin again by themselves."}}
}

func (f Facts) tokenWarnings() []Warning {
	if f.DailyTokens == 0 || f.TokensToday < f.DailyTokens {
		return nil
	}
	const day = 24 * time.Hour
	midnight := f.Now.Truncate(day).Add(day)
	return []Warning{{Level: NoRuns, Title: "The day's " + humanize.Comma(f.DailyTokens) + " tokens are spent",
		Remedy: "The count begins again at 00:00 UTC, " + humanize.RelTime(f.Now, midnight, "from now", "") +
			". To go on sooner, raise HARNESS_DAILY_TOKENS and restart the server. A run that was stopped then needs `/harness retry`."}}
}
