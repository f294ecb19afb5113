package standin

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/uuid"
)

// uploadStorePath is where the files are kept. Like any file store, it wants a signed address and no other credential.
const uploadStorePath = "/storage/user/1/files/"

type upload struct {
	repo            *Repo
	name, signature string
	data            []byte
}

// Upload stores a file as the comment box does, and returns the address that it would put into the text.
func (r *Repo) Upload(name string, data []byte) string {
	f := r.forge
	defer f.lock()()
	id := uuid.NewString()
	address := f.URL + "/user-attachments/assets/" + id
	if f.Kind() == GitLab {
		id = strings.ReplaceAll(id, "-", "")
		address = "/uploads/" + id + "/" + name
	}
	f.uploads[id] = upload{r, name, rand.Text(), data}
	return address
}

func (f *Forge) signedAddress(id string) string {
	return f.URL + uploadStorePath + id + "?token=" + f.uploads[id].signature
}

func (f *Forge) serveUpload(w http.ResponseWriter, req *http.Request) {
	defer f.lock()()
	file, found := f.uploads[req.PathValue("id")]
	switch {
	case req.Header.Get("Authorization") != "":
		http.Error(w, "Only one auth mechanism allowed", http.StatusBadRequest)
	case !found || req.URL.Query().Get("token") != file.signature:
		http.NotFound(w, req)
	default:
		_, _ = w.Write(file.data) // into a recorder
	}
}

var githubAsset = regexp.MustCompile(`/user-attachments/assets/([0-9a-f-]+)`)

// rendering adds to each text what the full media type has. Of all its HTML, that is only the repository's own images.
func (g github) rendering(serve func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		answer := serve(c)
		texts, _ := answer.body.([]object)
		if text, isOne := answer.body.(object); isOne {
			texts = []object{text}
		}
		for _, text := range texts {
			var page string
			for _, asset := range githubAsset.FindAllStringSubmatch(string(encode(text["body"])), -1) {
				if g.uploads[asset[1]].repo == c.repo {
					page += fmt.Sprintf(`<p><img src="%s"></p>`, g.signedAddress(asset[1]))
				}
			}
			if strings.Contains(c.Header.Get("Accept"), "full+json") {
				text["body_html"] = page
			}
		}
		return answer
	}
}

func (g gitlab) getUpload(c *call) reply {
	file := g.uploads[c.PathValue("secret")]
	if file.repo != c.repo || file.name != c.PathValue("name") {
		return gitlabNotFound
	}
	return ok(plainText(file.data))
}
