# Reads TOML fragments, of which later ones win, then a target file. By mode, it prints:
#   merge     the target with every setting, and with its other lines as they were
#   override  the same, but only for plugins and tables that the target mentions
#   version   the target's configuration version
#   imports   the target's imports
#   check     nothing, and fails if the target has another value for a setting
# A path is its keys, each followed by SUBSEP.

function die(message) {
  print "topopatch: " message > "/dev/stderr"
  failed = 1
  exit 1
}

function starts(text, prefix) { return substr(text, 1, length(prefix)) == prefix }

# Takes a dotted key off the front of `rest`.
function take_path(  path, key) {
  do {
    sub(/^[ \t]+/, "", rest)
    if (!match(rest, /^("([^"\\]|\\.)*"|'[^']*'|[A-Za-z0-9_-]+)/)) die(FILENAME ":" FNR ": not TOML")
    key = substr(rest, 1, RLENGTH)
    rest = substr(rest, RLENGTH + 1)
    if (key ~ /^["']/) key = substr(key, 2, length(key) - 2)
    path = path key SUBSEP
  } while (sub(/^[ \t]*\./, "", rest))
  return path
}

function dotted(path,  keys, count, i, text) {
  count = split(path, keys, SUBSEP)
  for (i = 1; i < count; i++)
    text = text (i > 1 ? "." : "") (keys[i] ~ /^[A-Za-z0-9_-]+$/ ? keys[i] : "\"" keys[i] "\"")
  return text
}

# One line of a value without its comment. `quote` and `depth` say whether more lines follow.
function scan(text,  i, c) {
  for (i = 1; i <= length(text); i++) {
    c = substr(text, i, 1)
    if (quote != "") {
      if (c == "\\" && quote ~ /"/) i++
      else if (substr(text, i, length(quote)) == quote) {
        i += length(quote) - 1
        if (length(quote) == 3) while (substr(text, i + 1, 1) == c) i++
        quote = ""
      }
    } else if (c == "#") break
    else if (c == "\"" || c == "'") {
      quote = substr(text, i, 3) == c c c ? c c c : c
      i += length(quote) - 1
    } else if (c == "[" || c == "{") depth++
    else if (c == "]" || c == "}") depth--
  }
  text = substr(text, 1, i - 1)
  if (quote == "") sub(/[ \t\r]+$/, "", text)
  return text
}

# The plugin, or else the top-level table, that a path is in.
function section(path,  keys) {
  split(path, keys, SUBSEP)
  return keys[1] (keys[1] == "plugins" ? SUBSEP keys[2] : "")
}

# From version 3 the old CRI section keeps only its server's settings. containerd 2.3 and later
# would let anything else in it replace whole tables of the new sections.
function has_moved(path,  keys) {
  split(path, keys, SUBSEP)
  return version >= 3 && keys[2] == "io.containerd.grpc.v1.cri" &&
    keys[3] !~ /stream|^disable_tcp_service$/
}

function put(path,  table, outer, i) {
  if (path in value) {
    text[first[path]] = lead[path] wanted[path]
    for (i = first[path] + 1; i <= last[path]; i++) delete text[i]
    return
  }
  for (outer in value)
    if (starts(path, outer)) die("cannot add " dotted(path) " to an inline table")
  table = path
  sub("[^" SUBSEP "]*" SUBSEP "$", "", table)
  # A table that dotted keys made cannot have a header too.
  if (table in made_in) table = made_in[table]
  if (!(table in header)) {
    header[table] = ++lines
    text[lines] = "\n[" dotted(table) "]"
  }
  i = header[table]
  added[i] = added[i] dotted(substr(path, length(table) + 1)) " = " wanted[path] "\n"
}

# Durations and lists are printed in another form than they are read in.
function differs(want, got) {
  gsub(/'/, "\"", want)
  gsub(/'/, "\"", got)
  return want != got && want ~ /^(true|false|-?[0-9]+|"[^\\]+")$/ && want !~ /^"[0-9.]+[hmnsu]/
}

FNR == 1 {
  if (open) die(source ": a value does not end")
  source = FILENAME
  table = ""
}

{
  if (target) text[lines = FNR] = $0
  rest = $0
  if (open) current = current "\n" scan(rest)
  else if (rest ~ /^[ \t\r]*(#|$)/) next
  else if (sub(/^[ \t]*\[/, "", rest)) {
    in_list = sub(/^\[/, "", rest)
    if (in_list && !target) die(FILENAME ": cannot merge an array of tables")
    table = take_path() (in_list ? FNR SUBSEP : "")
    if (target) {
      header[table] = FNR
      mentioned[section(table)] = 1
    }
    next
  } else {
    path = table take_path()
    if (!sub(/^[ \t]*=[ \t]*/, "", rest)) die(FILENAME ":" FNR ": not TOML")
    if (target) {
      first[path] = FNR
      lead[path] = substr($0, 1, length($0) - length(rest))
    }
    current = scan(rest)
  }
  open = depth > 0 || quote != ""
  if (target) {
    value[path] = current
    last[path] = FNR
    mentioned[section(path)] = 1
    for (i = length(table) + 1; i < length(path); i++)
      if (substr(path, i, 1) == SUBSEP) made_in[substr(path, 1, i)] = table
  } else {
    if (!(path in wanted)) order[++settings] = path
    wanted[path] = current
  }
}

END {
  if (failed) exit 1
  if (open) die(source ": a value does not end")
  header[""] = 0
  stated = "version" SUBSEP
  if (mode == "version") {
    if (stated in value && value[stated] + 0 >= 2) print value[stated]
    else {
      # Version 1 has other names for plugins, and would ignore ours.
      for (name in mentioned) if (name ~ /plugins|version/) die("version 1 is not supported")
      print 2
    }
  } else if (mode == "imports") {
    count = split(value["imports" SUBSEP], parts, /["']/)
    for (i = 2; i < count; i += 2) print parts[i]
  } else if (mode == "check") {
    for (n = 1; n <= settings; n++)
      if (order[n] != stated && order[n] in value && differs(wanted[order[n]], value[order[n]]))
        die(dotted(order[n]) " is not set as its fragment asks")
  } else {
    if (mode == "merge" && !(stated in value)) added[0] = "version = " version "\n"
    for (n = 1; n <= settings; n++) {
      path = order[n]
      if (path != stated && !has_moved(path) && (mode == "merge" || section(path) in mentioned))
        put(path)
    }
    for (n = 0; n <= lines; n++) printf "%s%s", (n in text ? text[n] "\n" : ""), added[n]
  }
}
