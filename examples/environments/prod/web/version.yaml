# kedge promote copies this file to the next environment.
image:
  tag: "6.8.0"
