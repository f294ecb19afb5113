package git

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/kballard/go-shellquote"
)

// This file makes the agent's git, and a check's, treat LFS files as a clone would, where there is no git-lfs.
// Nothing that it does reaches a commit.

// lfsFilter has the folder of the Workspace's objects as %s. It keeps what it cleans, for git stash.
const lfsFilter = `own=.git/lfs/objects shared=%s
mkdir -p $own && file=$(mktemp $own/incoming.XXXXXX) && cat >"$file" || exit
trap 'rm -f "$file"' EXIT
size=$(($(wc -c <"$file"))) oid=
[ $size -gt 1024 ] || oid=$(sed -n 's/^oid sha256:\([0-9a-f]\{64\}\).*/\1/p' "$file")
place() { echo "$oid" | sed 's|\(..\)\(..\).*|\1/\2/&|'; }
if [ "$1" = clean ] && [ -z "$oid" ] && [ $size -gt 0 ]; then
	oid=$(sha256sum <"$file" || shasum -a 256 <"$file") || exit
	oid=${oid%%%% *}
	at=$(place)
	[ -f "$shared/$at" ] || { mkdir -p "$own/${at%%/*}" && mv "$file" "$own/$at"; } || exit
	printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%%s\nsize %%s\n' "$oid" $size
	exit
fi
for object in "$shared/$(place)" "$own/$(place)"; do
	[ "$1" = smudge ] && [ -f "$object" ] && { cat "$object"; exit; }
done
cat "$file"
`

// installLFSFilter gives the agent's git the filter, once.
func (w *Workspace) installLFSFilter(root *os.Root) error {
	if w.lfsFiles != nil {
		return nil
	}
	w.lfsFiles = map[string]lfsFile{}
	script := fmt.Sprintf(lfsFilter, shellquote.Join(string(w.LFS.Folder)))
	if w.putFile(root, ".git/lfs/filter", 0o644, strings.NewReader(script)) != nil {
		return nil //nolint:nilerr // The agent has spoilt its git, which syncAgentsGit replaces.
	}
	return w.addSettings("[filter \"lfs\"]\n\tclean = sh .git/lfs/filter clean\n\tsmudge = sh .git/lfs/filter smudge\n")
}

// withLFSTimes has an index say that the real files are as staged. Without that, git would take
// each for changed by its size alone. No command of git sets this without reading them all through a filter.
func (w *Workspace) withLFSTimes(index []byte) []byte {
	// See gitformat-index(5). An entry has ten numbers, an id, flags and a name, and is padded with one to eight NULs.
	const header, idAt, flagsAt, nameAt, extended = 12, 40, 60, 62, 0x40
	if len(w.lfsFiles) == 0 || len(index) < header || binary.BigEndian.Uint32(index[4:]) > 3 {
		return index
	}
	rest := index[header:]
	for range binary.BigEndian.Uint32(index[8:]) {
		start := nameAt
		if rest[flagsAt]&extended != 0 {
			start += 2
		}
		end := start + bytes.IndexByte(rest[start:], 0)
		if file := w.lfsFiles[string(rest[start:end])]; file.blob == hex.EncodeToString(rest[idAt:flagsAt]) {
			s := file.stat
			for place, number := range map[int]uint32{
				0: uint32(s.Ctim.Sec), 1: uint32(s.Ctim.Nsec), 2: uint32(s.Mtim.Sec), 3: uint32(s.Mtim.Nsec), 5: uint32(s.Ino), 9: uint32(s.Size),
			} {
				binary.BigEndian.PutUint32(rest[4*place:], number)
			}
		}
		rest = rest[(end+8)&^7:]
	}
	body := index[:len(index)-sha1.Size]
	sum := sha1.Sum(body)
	return append(body, sum[:]...)
}
