package git

import (
	"context"
	"io"
	"strings"
)

// WritePack writes the objects that commits have and bases lack.
func (r *Repo) WritePack(ctx context.Context, commits, bases []string, to io.Writer) error {
	cmd := r.command(ctx, "pack-objects", "--quiet", "--revs", "--window=0", "--compression=1", "--stdout")
	cmd.Stdin, cmd.Stdout = strings.NewReader(strings.Join(revisions(commits, bases), "\n")+"\n"), to
	_, err := output(ctx, cmd)
	return err
}

// ReadPack stores what WritePack wrote. The repository must have its bases.
func (r *Repo) ReadPack(ctx context.Context, pack io.Reader) error {
	cmd := r.command(ctx, "index-pack", "--stdin")
	cmd.Stdin = pack
	_, err := output(ctx, cmd)
	return err
}
