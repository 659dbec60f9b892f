//go:build ui

package ui

import (
	"fmt"

	. "github.com/onsi/gomega"
)

// faintText lists the text that has less than the contrast of 4.5 which WCAG's level AA asks for. A canvas mixes the
// backgrounds, whatever notation their colours are in.
const faintText = `(() => {
	const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const paint = (colour) => {
		pen.fillStyle = colour;
		pen.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const background = (e) => (e.parentElement && background(e.parentElement), paint(getComputedStyle(e).backgroundColor));
	const hasText = (e) => [...e.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
	return [...document.querySelectorAll("body :not(:disabled)")].filter((e) => hasText(e) && e.checkVisibility()).flatMap((e) => {
		const [back, front] = [background(e), paint(getComputedStyle(e).color)];
		const contrast = Math.max(back / front, front / back);
		return contrast < 4.5 ? [e.textContent + ": " + contrast.toFixed(2)] : [];
	}).join("\n");
})()`

// looksRight checks that the page fits the window's width and is legible in both themes, and takes its pictures.
func (b *browser) looksRight(name string) {
	b.holds(`[document.documentElement, ...document.querySelectorAll(".scroller")].every((e) => e.scrollWidth <= e.clientWidth)`)
	for _, theme := range []string{"dark", "light"} {
		b.useTheme(theme)
		b.Expect(b.evaluate(faintText)).To(BeEmpty(), "faint text in the %s theme", theme)
		b.screenshot(name + "-" + theme)
	}
}

// showsWhole waits until an element has this text, and all of it can be read without scrolling.
func (b *browser) showsWhole(selector string, text OmegaMatcher) {
	b.shows(selector, text)
	b.holds(`[...document.querySelectorAll(%q)].every((e) => {
		const range = document.createRange();
		range.selectNodeContents(e);
		const box = range.getBoundingClientRect(), within = (frame) =>
			box.left >= frame.left - 1 && box.right <= frame.right + 1 && box.top >= frame.top - 1 && box.bottom <= frame.bottom + 1;
		for (; e; e = e.parentElement) if (getComputedStyle(e).overflow !== "visible" && !within(e.getBoundingClientRect())) return false;
		return box.width > 0 && within(new DOMRect(0, 0, innerWidth, innerHeight));
	})`, selector)
}

// row returns a selector for the text beside the nth term of a card.
func row(card string, n int) string { return fmt.Sprintf("%s dd:nth-of-type(%d)", card, n) }
