on run argv
activate
set choices to {"Decline", "Edit", "Accept"}
return button returned of (display dialog (item 1 of argv) with title "mcp-augment" buttons choices with icon caution)
end run
