---
# The roles use only ansible-core's own modules, so there is no collection to install.
collections: []
