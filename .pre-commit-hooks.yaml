# Both take the folders to check as their `args`, and need topopatch on the PATH.
- id: topopatch-validate
  name: topopatch validate
  description: Checks Clusters and ClusterClasses
  entry: topopatch validate -f
  args: [.]
  language: system
  pass_filenames: false
  always_run: true
- id: topopatch-diff
  name: topopatch diff
  description: Shows which machines a commit would replace, and stops one that would be refused
  entry: topopatch diff --git HEAD
  args: [.]
  language: system
  pass_filenames: false
  always_run: true
  verbose: true
