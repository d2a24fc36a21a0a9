// Package awkward makes seeded text that YAML, Jinja, MIME or a shell would misread.
package awkward

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var pieces = []string{
	"{{", "{%", "{#", "}}", "\n", "\n\n", "\r\n", "\n--//\n", "\t", " ", ": ", " #", "'", `"`, `\`, "$(id)", "`id`",
	"%", "-", "é", "\u0085", "\u2028", "\x1b", "a", "a\n", "a\n", "a\n",
}

// Config returns texts, and a workerConfig that writes each to /awkward/<position> and prints them in order.
func Config(count int) (texts []string, config map[string]any) {
	random := rand.New(rand.NewPCG(1, 1))
	var files, commands []any
	for i := range count {
		text := ""
		for range i % 5 {
			text += pieces[random.IntN(len(pieces))]
		}
		texts = append(texts, text)
		files = append(files, map[string]any{"path": fmt.Sprint("/awkward/", i), "content": text})
		commands = append(commands, "printf %s '"+strings.ReplaceAll(text, "'", `'\''`)+"'")
	}
	return texts, map[string]any{"files": files, "preKubeadmCommands": commands}
}
