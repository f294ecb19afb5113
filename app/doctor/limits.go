package doctor

import (
	"path/filepath"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

// checkLimits looks at the disk that has the data folder, or will have it. Without slots, the host does no jobs.
func checkLimits(settings config.Runner, dataDir string, slots int) []Finding {
	chosen, err := quota.Read(settings)
	if err != nil && slots > 0 {
		return nil // the check of the runner names the setting
	} else if err != nil {
		return []Finding{badSettings(err)}
	}
	space, err := nearestSpace(dataDir)
	if err != nil {
		return []Finding{explained("disk", Failed, err)}
	}
	findings := []Finding{{Check: "disk", Status: OK, Detail: quota.Size(space.Free) + " is free"}}
	if shortage := chosen.Shortage(space); shortage != "" {
		findings[0] = Finding{"disk", Failed, "it is short of space, so no job begins: " + shortage,
			"make room, or move HARNESS_DATA_DIR to a larger disk; jobs then begin by themselves"}
	}
	if slots > 0 {
		findings = append(findings, checkJobLimits(chosen, space, slots))
	}
	return findings
}

func nearestSpace(dir string) (quota.Space, error) {
	space, err := quota.SpaceOf(dir)
	if parent := filepath.Dir(dir); err != nil && parent != dir {
		return nearestSpace(parent)
	}
	return space, err
}

func checkJobLimits(chosen quota.Settings, space quota.Space, slots int) Finding {
	host := quota.ThisHost()
	limits := chosen.For(host, space, slots)
	found := Finding{Check: "job limits", Status: OK, Detail: "each job may take " + limits.String()}
	if limits.Memory >= host.Memory || limits.Processes >= host.Processes {
		found.Status = Warning
		found.Fix = "lower HARNESS_JOB_MEMORY and HARNESS_JOB_PROCESSES, or unset them: one job could take all that this host has"
	}
	return found
}
