---
# Any other package of conda-forge.
summary: "{name}, from conda-forge"
specs: ["{name} {version}.*"]
shown: ["{name}"]
relink: true
# Not libraries: the package may be one that the system has too, such as openssl.
search: [programs, builds, rpath]
cases:
  - when: {origin: site}
    summary: "{name}, as installed by the site"
    search: [libraries]
