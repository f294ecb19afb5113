package job

// ImagesRoute follows Path. A GET returns the bytes of the job's images, one after the other.
const ImagesRoute = "/images"

// A job has at most MaxImages images, of MaxImageBytes each.
const (
	MaxImages     = 10
	MaxImageBytes = 5 << 20
)

// Image is a picture that goes with each of a job's prompts.
type Image struct {
	// Name is how the prompts refer to it.
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	// Data is stored and sent beside the job, which is read far more often.
	Data []byte `json:"-"`
	// Size is the length of Data. The store fills it in.
	Size int `json:"size"`
}
