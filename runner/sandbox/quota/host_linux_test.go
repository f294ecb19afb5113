package quota

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Plain files stand in for the kernel's.
func TestTheLimitOfAServiceOrAContainerIsTheHosts(t *testing.T) {
	top := t.TempDir()
	for name, text := range map[string]string{
		"v2/system.slice/memory.max": "3000\n", "v2/system.slice/harness.service/memory.max": "max\n", "v2/other.slice/memory.max": "1\n",
		"container/memory.max": "2000\n", "v1/memory.limit_in_bytes": "9223372036854771712\n", "v1/job/memory.limit_in_bytes": "1000\n", "memory.max": "1\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(text), 0o600))
	}
	unified := func(dir string) procfs.MountInfo {
		return procfs.MountInfo{FSType: "cgroup2", Root: "/", MountPoint: filepath.Join(top, dir)}
	}
	legacy := procfs.MountInfo{FSType: "cgroup", Root: "/docker/1", MountPoint: filepath.Join(top, "v1"), SuperOptions: map[string]string{"memory": ""}}
	for name, c := range map[string]struct {
		mount procfs.MountInfo
		group procfs.Cgroup
		want  int64
	}{
		"a service's slice":  {unified("v2"), procfs.Cgroup{Path: "/system.slice/harness.service"}, 3000},
		"a container":        {unified("container"), procfs.Cgroup{Path: "/"}, 2000},
		"no limit":           {unified("v2"), procfs.Cgroup{Path: "/user.slice"}, Unlimited},
		"version 1":          {legacy, procfs.Cgroup{HierarchyID: 4, Controllers: []string{"memory"}, Path: "/docker/1/job"}, 1000},
		"version 1, without": {legacy, procfs.Cgroup{HierarchyID: 4, Controllers: []string{"memory"}, Path: "/docker/1"}, Unlimited},
		"another controller": {legacy, procfs.Cgroup{HierarchyID: 5, Controllers: []string{"cpu"}, Path: "/docker/1/job"}, Unlimited},
	} {
		g := groups{memberships: []procfs.Cgroup{c.group}, mounts: []*procfs.MountInfo{&c.mount}}
		assert.Equal(t, c.want, g.limit("memory", "memory.max", "memory.limit_in_bytes"), name)
	}
}
