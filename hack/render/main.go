// Render turns config/default into what people install, so that neither form can drift from it.
// Run it from the repository's root.
//
//	render install IMAGE        prints one manifest that installs IMAGE
//	render chart IMAGE FOLDER   writes a Helm chart whose default image is IMAGE
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// placeholderImage is the image that config/ names.
const placeholderImage = "millrace"

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("render: ", err)
	}
}

func run(args []string) error {
	config := os.DirFS("config")
	switch {
	case len(args) == 2 && args[0] == "install":
		manifest, err := install(config, args[1])
		if err != nil {
			return err
		}
		_, err = os.Stdout.Write(manifest)
		return err
	case len(args) == 3 && args[0] == "chart":
		files, err := chart(config, args[1])
		if err != nil {
			return err
		}
		return files.write(args[2])
	}
	return errors.New("usage: render install IMAGE | render chart IMAGE FOLDER")
}

func install(config fs.FS, image string) ([]byte, error) {
	resources, err := build(config, image)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// build runs Kustomize on an overlay in memory, so that setting the image changes no tracked file.
func build(config fs.FS, image string) (resmap.ResMap, error) {
	memory := filesys.MakeFsInMemory()
	if err := fs.WalkDir(config, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(config, name)
		if err != nil {
			return err
		}
		return memory.WriteFile(path.Join("/config", name), data)
	}); err != nil {
		return nil, fmt.Errorf("reading config/: %w", err)
	}
	overlay, err := yaml.Marshal(types.Kustomization{
		Resources: []string{"../config/default"},
		Images:    []types.Image{override(image)},
	})
	if err != nil {
		return nil, err
	}
	if err := memory.WriteFile("/overlay/kustomization.yaml", overlay); err != nil {
		return nil, err
	}
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(memory, "/overlay")
}

func override(reference string) types.Image {
	image := types.Image{Name: placeholderImage}
	image.NewName, image.Digest, _ = strings.Cut(reference, "@")
	// A colon before the last slash is a registry's port.
	if colon := strings.LastIndex(image.NewName, ":"); colon > strings.LastIndex(image.NewName, "/") {
		image.NewName, image.NewTag = image.NewName[:colon], image.NewName[colon+1:]
	}
	return image
}
