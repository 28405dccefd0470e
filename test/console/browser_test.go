package console

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/freshet-sql/freshet/test/internal/harness"
	"github.com/freshet-sql/freshet/test/internal/services"
)

// browser is a tab of headless Chromium that can reach only loopback.
type browser struct {
	ctx context.Context
	t   *testing.T

	mu       sync.Mutex
	messages []string
}

func openBrowser(t *testing.T, url string) *browser {
	t.Helper()
	path := services.Program(t, "chromium")
	// The sandbox cannot start as root, and the only page is ours.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.WindowSize(1280, 900))
	ctx, endBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{ctx: ctx, t: t}
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		endBrowser()
		listening.Wait()
	})
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.messages = append(b.messages, message.String())
			b.mu.Unlock()
		}
	})
	harness.Check(t, chromedp.Do(ctx, chromedp.Navigate(url)))
	return b
}

// await waits until a JavaScript function of these arguments returns true.
func (b *browser) await(function string, args ...any) {
	b.t.Helper()
	poll := chromedp.PollFunction[chromedp.Void](function, chromedp.WithPollingArgs(args...),
		chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(harness.Patience))
	if err := chromedp.Do(b.ctx, poll); err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("%s %q: %v\nthe page says:\n%s\nand has logged %q", function, args, err, page, b.logged())
	}
}

// see waits until an element's text, with its spaces collapsed, matches a pattern.
func (b *browser) see(selector, pattern string) {
	b.t.Helper()
	b.await(`(selector, pattern) => [...document.querySelectorAll(selector)].some(
		(e) => new RegExp(pattern).test((e.innerText ?? e.textContent).replace(/\s+/g, " ").trim()))`, selector, pattern)
}

func (b *browser) click(selector string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	harness.Check(b.t, chromedp.Do(ctx, chromedp.Click(chromedp.CSS(selector))))
}

// logged returns the page's exceptions, failed requests and breaches of its security policy.
func (b *browser) logged() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.messages
}
