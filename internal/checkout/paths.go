package checkout

import (
	"path/filepath"
)

// absolute resolves a path that the user gave, as git spells paths.
func (c *Checkout) absolute(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.dir, name)
	}
	return resolved(name)
}

// resolved follows the links in as much of a path as exists.
func resolved(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolved(parent), filepath.Base(name))
	}
	return name
}

func (c *Checkout) relative(name string) string {
	if inside, err := filepath.Rel(c.Root, name); err == nil {
		return filepath.ToSlash(inside)
	}
	return name
}
