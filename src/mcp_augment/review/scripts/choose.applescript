on run argv
activate
set choices to {"Decline", item 2 of argv, "Accept"}
return button returned of (display dialog (item 1 of argv) with title "mcp-augment" buttons choices with icon caution)
end run
