package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// patience only ends a test that is stuck.
const patience = 2 * time.Minute

type params = map[string]any

// tab drives one page over the DevTools pipe, which needs no client library.
type tab struct {
	*testing.T
	commands, replies *os.File
	reader            *bufio.Reader
	session           string
	lastID            int
	// complaints are the scripts' errors, and what the security policy blocked.
	complaints []string
}

func openTab(t *testing.T) *tab {
	profile, err := os.MkdirTemp("", "chromium-")
	require.NoError(t, err)
	args := []string{"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--hide-scrollbars",
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-dev-shm-usage", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	theirIn, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, theirOut, err := os.Pipe()
	require.NoError(t, err)
	b := &tab{T: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	t.Cleanup(func() { commands.Close(); replies.Close(); _ = os.RemoveAll(profile) })
	browser := exec.CommandContext(t.Context(), testenv.Program(t, "chromium"), args...)
	browser.ExtraFiles = []*os.File{theirIn, theirOut}
	browser.Cancel, browser.WaitDelay = commands.Close, 10*time.Second // it quits when its pipe closes
	require.NoError(t, browser.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() { _ = browser.Wait(); require.Empty(t, b.complaints) })

	var target struct{ TargetID, SessionID string }
	b.must("Target.createTarget", params{"url": "about:blank"}, &target)
	b.must("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}, &target)
	b.session = target.SessionID
	b.must("Log.enable", nil, nil)
	b.must("Runtime.enable", nil, nil)
	b.must("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	b.become(desktop)
	return b
}

func (b *tab) call(method string, with params, result any) error {
	b.lastID++
	command := params{"id": b.lastID, "method": method, "params": with}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, err := json.Marshal(command)
	require.NoError(b, err)
	_, err = b.commands.Write(append(data, 0))
	require.NoError(b, err)
	require.NoError(b, b.replies.SetReadDeadline(time.Now().Add(patience)))
	for {
		data, err := b.reader.ReadBytes(0)
		require.NoError(b, err, method)
		var message struct {
			ID     int
			Method string
			Params struct {
				Entry struct{ Source, Level string }
			}
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		require.NoError(b, json.Unmarshal(data[:len(data)-1], &message))
		switch entry := message.Params.Entry; {
		case message.Method == "Runtime.exceptionThrown", entry.Level == "error" && entry.Source != "network":
			b.complaints = append(b.complaints, string(data))
		case message.ID != b.lastID:
		case message.Error != nil:
			return fmt.Errorf("%s: %s", method, message.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
}

func (b *tab) must(method string, with params, result any) {
	b.Helper()
	require.NoError(b, b.call(method, with, result))
}

// eval returns the zero value while the page is being replaced, and for an expression that throws.
func eval[T any](b *tab, expression string) T {
	var reply struct{ Result struct{ Value T } }
	_ = b.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	return reply.Result.Value
}

func (b *tab) text() string { return eval[string](b, "document.body.innerText") }

func (b *tab) until(condition string) {
	b.Helper()
	for deadline := time.Now().Add(patience); !eval[bool](b, "document.readyState == 'complete' && !!("+condition+")"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("still waiting for %s on a page that says:\n%s", condition, b.text())
		}
	}
}

// sees waits until the page has each text.
func (b *tab) sees(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

func (b *tab) visit(url string) { b.Helper(); b.must("Page.navigate", params{"url": url}, nil) }

var keyCodes = map[string]int{"Tab": 9, "Enter": 13}

func (b *tab) press(key string) {
	event := params{"type": "keyDown", "key": key, "code": key, "windowsVirtualKeyCode": keyCodes[key]}
	if key == "Enter" {
		event["text"] = "\r"
	}
	b.must("Input.dispatchKeyEvent", event, nil)
	delete(event, "text")
	event["type"] = "keyUp"
	b.must("Input.dispatchKeyEvent", event, nil)
}

// reach tabs to the link, button or field that has a label. The tests use no mouse.
func (b *tab) reach(label string) {
	b.Helper()
	const focused = "(e => e == document.body ? '' : (e.labels?.[0] ?? e).innerText)(document.activeElement)"
	for tabs := 0; !strings.Contains(eval[string](b, focused), label); tabs++ {
		require.Less(b, tabs, 100, "the keyboard does not reach %q on a page that says:\n%s", label, b.text())
		b.press("Tab")
	}
	require.NotEqual(b, "none", eval[string](b, "getComputedStyle(document.activeElement).outlineStyle"), "the focus on %q does not show", label)
}

func (b *tab) choose(label string) { b.Helper(); b.sees(label); b.reach(label); b.press("Enter") }

func (b *tab) fill(label, text string) {
	b.Helper()
	b.reach(label)
	eval[bool](b, "document.activeElement.select()")
	b.must("Input.insertText", params{"text": text}, nil)
}

type device struct {
	name, scheme string
	width        int
}

var (
	desktop = device{"light", "light", 1200}
	devices = []device{{"phone", "light", 360}, {"dark", "dark", 1200}, desktop}
)

func (b *tab) become(d device) {
	b.must("Emulation.setDeviceMetricsOverride", params{"width": d.width, "height": 720, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.must("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": d.scheme},
		{"name": "prefers-reduced-motion", "value": "reduce"}}}, nil)
}

// faint lists the texts whose contrast is below WCAG's 4.5 to 1.
const faint = `(() => {
	const pixel = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const paint = (colour) => {
		pixel.fillStyle = colour;
		pixel.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((v) => v <= 10 ? v / 3294 : ((v / 255 + .055) / 1.055) ** 2.4);
		return .2126 * r + .7152 * g + .0722 * b + .05;
	};
	const ground = (e) => { if (e != document.body) ground(e.parentElement); return paint(getComputedStyle(e).backgroundColor); };
	return [...document.querySelectorAll("body *")].filter((e) => {
		if (!e.checkVisibility() || ![...e.childNodes].some((n) => n.nodeValue?.trim())) return false;
		const behind = ground(e), text = paint(getComputedStyle(e).color);
		return Math.max(behind, text) / Math.min(behind, text) < 4.5;
	}).map((e) => e.outerHTML);
})()`

// inspect checks what every page owes, on each device.
func (b *tab) inspect(name string) {
	b.Helper()
	require.Equal(b, 1, eval[int](b, "document.querySelectorAll('h1').length"), name)
	require.Equal(b, []string{}, eval[[]string](b, `performance.getEntriesByType("resource")
		.filter((r) => !r.name.startsWith(location.origin) || r.responseStatus >= 400).map((r) => r.name)`), "what %s loads from elsewhere, or in vain", name)
	grounds := map[string]string{}
	for _, d := range devices {
		b.become(d)
		require.Equal(b, d.width, eval[int](b, "document.documentElement.scrollWidth"), "the width of %s", name)
		require.Equal(b, []string{}, eval[[]string](b, faint), "faint text on %s, %s", name, d.name)
		grounds[d.scheme] = eval[string](b, "getComputedStyle(document.body).backgroundColor")
		b.screenshot(name+"-"+d.name, d.width)
	}
	require.NotEqual(b, grounds["light"], grounds["dark"])
}

func (b *tab) screenshot(name string, width int) {
	dir := os.Getenv("HARNESS_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	var picture struct{ Data []byte }
	clip := params{"x": 0, "y": 0, "width": width, "height": eval[int](b, "document.documentElement.scrollHeight"), "scale": 1}
	b.must("Page.captureScreenshot", params{"captureBeyondViewport": true, "clip": clip}, &picture)
	require.NoError(b, os.WriteFile(filepath.Join(dir, name+".png"), picture.Data, 0o644))
}
