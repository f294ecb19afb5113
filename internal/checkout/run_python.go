package checkout

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// listImports prints where Python imports from: its path, and each project that is installed as editable.
const listImports = `import importlib.metadata, json, sys, urllib.parse
print("\n".join(sys.path))
for package in importlib.metadata.distributions():
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        print(urllib.parse.unquote(urllib.parse.urlparse(origin["url"]).path))
`

// withOwnImports names in PYTHONPATH the folders of the checkout that Python imports from. A room has
// its own in their place, and an editable install would otherwise have a run test the user's files.
func (c *Checkout) withOwnImports(ctx context.Context, environ []string) []string {
	isPython := os.Getenv("VIRTUAL_ENV") != "" || slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "setup.cfg"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(c.Root, name))
		return err == nil
	})
	if !isPython {
		return environ
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "python3", "-c", listImports)
	cmd.Dir = "/"
	out, _ := cmd.Output() // a Python that does not run imports nothing
	var folders []string
	for line := range strings.Lines(string(out)) {
		folder, err := filepath.EvalSymlinks(strings.TrimSpace(line))
		isOwn := err == nil && strings.HasPrefix(folder+"/", c.Root+"/") && !strings.Contains(folder, "/site-packages")
		if isOwn && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	if folders == nil {
		return environ
	}
	return append(environ, "PYTHONPATH="+strings.Join(append(filepath.SplitList(os.Getenv("PYTHONPATH")), folders...), string(filepath.ListSeparator)))
}
