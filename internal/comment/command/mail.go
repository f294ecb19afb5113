package command

import (
	"regexp"
	"strings"
)

// notificationEnd closes GitHub's mails. It posts a reply to one whole; the other forges cut it themselves.
const notificationEnd = "You are receiving this because"

// maxMailBytes holds the longest comment that GitHub takes.
const maxMailBytes = 256 << 10

var (
	// notification begins with "On Monday at 10:00, Ann <ann@example.com> wrote:" in any language, or with Outlook's headers.
	notification = regexp.MustCompile(`(?m)^(?:[^/\n].*\d:\d\d.*\n?.*@.*>[^:]{0,30}:|(?:_{10,}|-{3,}.*-{3,})\n+\S+ ?:.*@.*) *$` +
		`((?s:.*))` + notificationEnd + `.*(?:\n(?:>.*)?$)*`)
	answeredInline = regexp.MustCompile(`\A\s*>(?s:.*)\n[^>\s]`)
	signature      = regexp.MustCompile(`\n-- ?\n(?s:.*)`)
	phoneSignature = regexp.MustCompile(`\n(?:Sent from (?:my|Outlook|Yahoo)|Get Outlook for) .{0,60}\s*\z`)
)

// withoutMail leaves what a person typed in a reply by mail. The notification under it
// has other people's words and commands, and not every mail program marks it as a quote.
func withoutMail(body string) string {
	if len(body) <= maxMailBytes && strings.Contains(body, notificationEnd) {
		if at := notification.FindStringSubmatchIndex(body); at != nil && !answeredInline.MatchString(body[at[2]:at[3]]) {
			body = signature.ReplaceAllString(body[:at[0]], "") + signature.ReplaceAllString(body[at[1]:], "")
		}
	}
	return phoneSignature.ReplaceAllString(body, "")
}
