package lfs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func pointerTo(content string) Pointer {
	p, _ := PointerTo(strings.NewReader(content))
	return p
}

func TestParse(t *testing.T) {
	text := string(pointerTo("a").Text())
	for given, want := range map[string]bool{
		text:                                   true,
		strings.ReplaceAll(text, "\n", "\r\n"): true,
		text + "more\n":                        false,
		strings.Replace(text, "sha256:ca", "sha256:..", 1):              false,
		strings.Replace(text, "size 1", "size 99999999999999999999", 1): false,
	} {
		_, ok := Parse([]byte(given))
		assert.Equal(t, want, ok, given)
	}
}

// forgeWithStore sends objects to a file store on another port, as GitHub does. That has content by OID.
func forgeWithStore(t *testing.T, content map[string]string) (client Client, verified *[]Pointer) {
	verified = new([]Pointer)
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the store got the forge's credentials")
		assert.Equal(t, "yes", r.Header.Get("X-Signed"))
		body, _ := io.ReadAll(r.Body)
		switch r.Method {
		case http.MethodPut:
			content[r.URL.Path[1:]] = string(body)
		case http.MethodPost:
			*verified = append(*verified, Pointer{})
			assert.NoError(t, json.Unmarshal(body, &(*verified)[0]))
		default:
			fmt.Fprint(w, content[r.URL.Path[1:]])
		}
	}))
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "token" || r.URL.Path != "/a/b.git/info/lfs/objects/batch" {
			http.Error(w, `{"message": "Over its data quota"}`, http.StatusForbidden)
			return
		}
		var asked struct {
			Operation string
			Objects   []Pointer
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&asked))
		var answers []string
		for _, p := range asked.Objects {
			to := fmt.Sprintf(`{"href": "%s/%s", "header": {"X-Signed": "yes"}}`, store.URL, p.OID)
			answer := fmt.Sprintf(`"actions": {%q: %s, "verify": %s}`, asked.Operation, to, to)
			if _, has := content[p.OID]; !has && asked.Operation == "download" {
				answer = `"error": {"code": 404, "message": "Object does not exist"}`
			}
			answers = append(answers, fmt.Sprintf(`{"oid": %q, "size": %d, %s}`, p.OID, p.Size, answer))
		}
		fmt.Fprintf(w, `{"objects": [%s]}`, strings.Join(answers, ","))
	}))
	t.Cleanup(store.Close)
	t.Cleanup(forge.Close)
	return Client{Repository: forge.URL + "/a/b", Username: "bot", Password: "token"}, verified
}

func TestOnlyWholeObjectsArePassedOn(t *testing.T) {
	short, long, other, lost, good := pointerTo("short"), pointerTo("long"), pointerTo("other"), pointerTo("lost"), pointerTo("good")
	client, _ := forgeWithStore(t, map[string]string{short.OID: "sh", long.OID: "longer", other.OID: "OTHER", good.OID: "good"})
	wanted, folder := []Pointer{short, long, other, lost, good}, Folder(t.TempDir())
	var archive bytes.Buffer
	require.NoError(t, WriteArchive(t.Context(), &archive, client, wanted))

	_, err := ReadArchive(bytes.NewReader(archive.Bytes()[:1024]), wanted, folder.Put)
	require.ErrorContains(t, err, "cut short")
	refused, err := ReadArchive(&archive, wanted, folder.Put)
	require.NoError(t, err)
	assert.Equal(t, map[Pointer]RefusedError{short: ErrCorrupt, long: ErrCorrupt, other: ErrCorrupt, lost: errNoObject}, refused)
	assert.NoFileExists(t, folder.Path(other))

	folder.Expire(time.Now().Add(-time.Hour))
	assert.True(t, folder.Has(good))
	folder.Expire(time.Now().Add(time.Hour))
	assert.False(t, folder.Has(good))
}

func TestUpload(t *testing.T) {
	content, p, folder := map[string]string{}, pointerTo("new"), Folder(t.TempDir())
	client, verified := forgeWithStore(t, content)
	require.NoError(t, folder.Put(p, strings.NewReader("new")))
	file, err := os.Open(folder.Path(p))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, client.Upload(t.Context(), p, file))
	assert.Equal(t, map[string]string{p.OID: "new"}, content)
	assert.Equal(t, []Pointer{p}, *verified)

	client.Password = ""
	assert.Equal(t, RefusedError("the forge answered 403: Over its data quota"), Refused(client.Upload(t.Context(), p, file)))
}
