package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// version is set by the linker in a release. Otherwise Go's record of the build is used.
var version string

type versionInfo struct {
	Version  string `json:"version"`
	API      string `json:"api"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version of this program", Args: cobra.NoArgs}
	format := addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		info := versionInfo{Version: version, API: v1alpha1.GroupVersion.String(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		if build, ok := debug.ReadBuildInfo(); ok && version == "" {
			info.Version = build.Main.Version
		}
		return writeResult(a.Out, format, info, fmt.Sprintf("millrace %s (%s, %s, %s)\n", info.Version, info.API, info.Go, info.Platform))
	}
	return cmd
}
