package sandbox

// imageRegistries are what "registries" adds for the runner's own pulls of images:
// each registry, with its token service and the hosts to which it redirects. No box reaches them by that word.
var imageRegistries = []string{
	"index.docker.io", "registry-1.docker.io", "auth.docker.io", "production.cloudflare.docker.com", "production.cloudfront.docker.com",
	"docker-images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com",
	"ghcr.io", "pkg-containers.githubusercontent.com",
	"mcr.microsoft.com", ".data.mcr.microsoft.com",
	"quay.io", ".quay.io",
	"registry.gitlab.com", "gitlab.com", "cdn.registry.gitlab-static.net",
	"public.ecr.aws", "d2glxqk2uabbnd.cloudfront.net",
}

// ForPulls adds the hosts that only the runner may reach.
func (a Allowlist) ForPulls() (list Allowlist) {
	for _, allowed := range a {
		allowed.onlyPulls = false
		list = append(list, allowed)
	}
	return list
}
