on run argv
activate
return text returned of (display dialog (item 1 of argv) with title "mcp-augment" default answer (item 2 of argv))
end run
