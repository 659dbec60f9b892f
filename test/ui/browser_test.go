//go:build ui

package ui

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/harness"
)

// browser is a page in headless Chromium, driven by the DevTools protocol over two pipes.
type browser struct {
	*WithT
	commands, answers *os.File
	reader            *bufio.Reader
	session           string
	lastID            int
	// faults are the page's exceptions, all that it wrote to the console, and the requests that the browser blocked
	// or could not load.
	faults []string
	// outage is set by a test that makes requests fail, so that those are no faults.
	outage bool
}

func openBrowser(t *testing.T, url string) *browser {
	t.Helper()
	b := &browser{WithT: NewWithT(t)}
	b.SetDefaultEventuallyTimeout(harness.Timeout)
	b.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	profile, err := os.MkdirTemp("", "millrace-browser-")
	b.Expect(err).NotTo(HaveOccurred())
	cmd := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium refuses to start as root otherwise.
	}
	cmd.ExtraFiles = make([]*os.File, 2)
	cmd.ExtraFiles[0], b.commands, err = os.Pipe()
	b.Expect(err).NotTo(HaveOccurred())
	b.answers, cmd.ExtraFiles[1], err = os.Pipe()
	b.Expect(err).NotTo(HaveOccurred())
	b.Expect(cmd.Start()).To(Succeed(), "install Chromium, or name it in CHROMIUM")
	b.Expect(cmp.Or(cmd.ExtraFiles[0].Close(), cmd.ExtraFiles[1].Close())).To(Succeed())
	b.reader = bufio.NewReader(b.answers)
	t.Cleanup(func() {
		// Chromium exits when its pipes close, and its child processes a little later.
		_, _, _ = b.commands.Close(), b.answers.Close(), cmd.Wait()
		b.Eventually(os.RemoveAll).WithArguments(profile).Should(Succeed())
		b.Expect(b.faults).To(BeEmpty())
	})

	target := b.call("Target.createTarget", `{"url": "about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", `{"targetId": %q, "flatten": true}`, target).SessionID
	b.call("Runtime.enable", `{}`)
	b.call("Log.enable", `{}`)
	b.resize(1280, 1030)
	b.visit(url)
	return b
}

func (b *browser) visit(url string) { b.call("Page.navigate", `{"url": %q}`, url) }

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", `{"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": false}`, width, height)
}

func (b *browser) useTheme(theme string) {
	b.call("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": %q}]}`, theme)
}

// result has the fields of every answer that the tests use.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value string }
	ExceptionDetails    json.RawMessage
	// These measure the page's memory.
	Nodes, JSEventListeners int
	UsedSize                float64
}

func (b *browser) call(method, params string, args ...any) result {
	b.lastID++
	b.Expect(b.answers.SetReadDeadline(time.Now().Add(harness.Timeout))).To(Succeed())
	_, err := fmt.Fprintf(b.commands, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.lastID, b.session, method, fmt.Sprintf(params, args...))
	b.Expect(err).NotTo(HaveOccurred())
	for {
		text, err := b.reader.ReadBytes(0)
		b.Expect(err).NotTo(HaveOccurred())
		var message struct {
			ID            int
			Method        string
			Params, Error json.RawMessage
			Result        result
		}
		b.Expect(json.Unmarshal(text[:len(text)-1], &message)).To(Succeed())
		isFault := slices.Contains([]string{"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"}, message.Method)
		if isFault && (!b.outage || !bytes.Contains(message.Params, []byte(`"source":"network"`))) {
			b.faults = append(b.faults, string(message.Params))
		}
		if message.ID == b.lastID {
			b.Expect(string(message.Error)+string(message.Result.ExceptionDetails)).To(BeEmpty(), method)
			return message.Result
		}
	}
}

func (b *browser) evaluate(expression string) string {
	b.Expect(b.faults).To(BeEmpty()) // A broken page would otherwise be waited for until the timeout.
	return b.call("Runtime.evaluate", `{"expression": %q}`, "String("+expression+")").Result.Value
}

// shows waits until the elements that a selector finds have a combined text that matches.
func (b *browser) shows(selector string, text OmegaMatcher) {
	b.Eventually(func() string {
		return b.evaluate(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("\n")`, selector))
	}).Should(text, "%s", selector)
}

// holds waits until an expression is true.
func (b *browser) holds(expression string, args ...any) {
	expression = fmt.Sprintf(expression, args...)
	b.Eventually(b.evaluate).WithArguments(expression).Should(Equal("true"), "%s", expression)
}

// middleOf waits for an element, scrolls to it, and returns its place on the screen.
func (b *browser) middleOf(selector string) (x, y float64) {
	b.holds(`document.querySelector(%q) !== null`, selector)
	_, err := fmt.Sscan(b.evaluate(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "nearest", inline: "nearest"});
		const box = e.getClientRects()[0];
		return (box.x + box.width / 2) + " " + (box.y + box.height / 2);
	})(document.querySelector(%q))`, selector)), &x, &y)
	b.Expect(err).NotTo(HaveOccurred())
	return x, y
}

// click uses the mouse, so it misses an element that is covered or replaced.
func (b *browser) click(selector string) { b.clickAt(b.middleOf(selector)) }

func (b *browser) clickAt(x, y float64) {
	b.mouse("Pressed", x, y, 1)
	b.mouse("Released", x, y, 1)
}

// fill replaces the text of a field.
func (b *browser) fill(selector, text string) {
	b.click(selector)
	b.evaluate(`document.activeElement.select()`)
	b.call("Input.insertText", `{"text": %q}`, text)
}

func (b *browser) pressTab() {
	b.call("Input.dispatchKeyEvent", `{"type": "keyDown", "key": "Tab", "windowsVirtualKeyCode": 9}`)
}

func (b *browser) mouse(action string, x, y float64, clicks int) {
	b.call("Input.dispatchMouseEvent", `{"type": "mouse%s", "x": %f, "y": %f, "button": "left", "clickCount": %d}`, action, x, y, clicks)
}

// pixelOf returns the place on the page of a pixel of the timeline in a colour of the theme. If only one
// bar has that colour, the pixel is on the bar's left edge, which tests that the neighbouring bar is not hit instead.
func (b *browser) pixelOf(colour string) (x, y float64) {
	place := b.evaluate(`(() => {
		const canvas = document.querySelector("canvas");
		canvas.scrollIntoView({block: "nearest"});
		const box = canvas.getBoundingClientRect();
		const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", {willReadFrequently: true});
		copy.drawImage(canvas, 0, 0);
		const data = copy.getImageData(0, 0, canvas.width, canvas.height).data, found = [];
		const wanted = parseInt(getComputedStyle(canvas).getPropertyValue("--` + colour + `").trim().slice(1), 16);
		for (let i = 0; i < data.length; i += 4) if ((data[i] << 16 | data[i + 1] << 8 | data[i + 2]) === wanted) found.push(i / 4);
		const at = found[found.length >> 1];
		return found.length ? (box.x + at % canvas.width) + " " + (box.y + Math.floor(at / canvas.width)) : "none";
	})()`)
	_, err := fmt.Sscan(place, &x, &y)
	b.Expect(err).NotTo(HaveOccurred(), "the timeline has nothing in the colour %s", colour)
	return x, y
}

// screenshot saves the page in the folder UI_SCREENSHOTS, if that is set.
func (b *browser) screenshot(name string) {
	if dir := os.Getenv("UI_SCREENSHOTS"); dir != "" {
		b.Expect(os.WriteFile(filepath.Join(dir, name+".png"), b.call("Page.captureScreenshot", `{}`).Data, 0o644)).To(Succeed())
	}
}
