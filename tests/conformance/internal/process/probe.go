package process

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// startTimeout is generous because a busy CI machine starts a server many times slower.
const startTimeout = 3 * time.Minute

// WaitHTTP waits until a server that is starting answers url with 200.
func (g *Group) WaitHTTP(client *http.Client, url string) error {
	return g.Wait(startTimeout, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			body, _ := io.ReadAll(response.Body)
			return fmt.Errorf("GET %s: %s\n%s", url, response.Status, body)
		}
		return nil
	})
}
