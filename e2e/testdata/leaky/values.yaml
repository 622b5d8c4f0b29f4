planted: {}
fault: ""
# Without it, no object shows a secret any more.
spread: true
