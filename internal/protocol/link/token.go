package link

import (
	"context"
	"fmt"
	"os"
	"strings"

	"google.golang.org/grpc/metadata"
)

const (
	authorizationKey = "authorization"
	bearerPrefix     = "Bearer "
)

// tokenFile sends the file's present contents with each stream.
type tokenFile string

func (f tokenFile) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := os.ReadFile(string(f))
	if err != nil {
		return nil, fmt.Errorf("reading the pod's token: %w", err)
	}
	return map[string]string{authorizationKey: bearerPrefix + strings.TrimSpace(string(token))}, nil
}

func (tokenFile) RequireTransportSecurity() bool { return true }

// Token returns the bearer token of the stream that a server is handling, or "" if it has none.
func Token(ctx context.Context) string {
	for _, value := range metadata.ValueFromIncomingContext(ctx, authorizationKey) {
		if token, ok := strings.CutPrefix(value, bearerPrefix); ok {
			return token
		}
	}
	return ""
}
